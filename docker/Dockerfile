# docker build -f docker/Dockerfile -t roadwright .
# docker build -f docker/Dockerfile -t roadwright:cuda --build-arg FLAVOUR=cuda .
ARG FLAVOUR=cpu

FROM ubuntu:24.04 AS cpu
ENV UV_TORCH_BACKEND=cpu

FROM nvidia/cuda:13.0.1-devel-ubuntu24.04 AS cuda
ENV UV_TORCH_BACKEND=cu130 HOROVOD_GPU_OPERATIONS=NCCL HOROVOD_NCCL_LINK=SHARED HOROVOD_CUDA_HOME=/usr/local/cuda \
    CUDAHOSTCXX=g++

FROM ${FLAVOUR}
RUN apt-get update \
    && apt-get install -y --no-install-recommends g++ make openjdk-17-jre-headless python3-dev python3-venv tini \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /opt/roadwright
COPY . .
ENV ROADWRIGHT_CACHE=/opt/roadwright/cache PATH=/opt/roadwright/.venv/bin:$PATH UV_NO_CACHE=1 \
    PYSPARK_PYTHON=/opt/roadwright/.venv/bin/python \
    SPARK_HOME=/opt/roadwright/.venv/lib/python3.12/site-packages/pyspark
# The jars go on Spark's own class path, so that no driver sends them to its executors.
RUN make horovod \
    && docker/install-package . .venv/bin/python --no-deps --reinstall \
    && roadwright setup --s3 \
    && ln -s "$ROADWRIGHT_CACHE"/jars/jars/*.jar "$SPARK_HOME/jars" \
    && useradd --create-home --uid 1001 roadwright \
    && chown -R roadwright "$ROADWRIGHT_CACHE"
USER 1001
WORKDIR /home/roadwright
ENTRYPOINT ["tini", "--", "/opt/roadwright/docker/entrypoint"]
CMD ["roadwright", "--help"]
