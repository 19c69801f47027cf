# A master, two workers and an object store on one machine. See docs/cluster.md.
x-keys: &keys
  AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:?choose a key}
  AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:?choose a secret}

x-spark: &spark
  image: roadwright
  build: { context: .., dockerfile: docker/Dockerfile }
  environment: { <<: *keys, AWS_EC2_METADATA_DISABLED: "true" }

services:
  store:
    image: chrislusf/seaweedfs
    command: server -s3 -dir=/data -master.telemetry=false
    environment: *keys
    ports: ["127.0.0.1:8333:8333"]
    volumes: ["store:/data"]

  master:
    <<: *spark
    command: spark-class org.apache.spark.deploy.master.Master --host master
    ports: ["127.0.0.1:8080:8080"]

  worker:
    <<: *spark
    command: spark-class org.apache.spark.deploy.worker.Worker --cores 2 --memory 8g --work-dir work spark://master:7077
    depends_on: [master, store]
    deploy: { replicas: 2 }

  job:
    <<: *spark
    profiles: [job]
    depends_on: [worker]
    entrypoint: >-
      spark-submit --master spark://master:7077 --properties-file /opt/roadwright/conf/profiles/standalone.conf
      --conf spark.hadoop.fs.s3a.endpoint=http://store:8333 --conf spark.hadoop.fs.s3a.endpoint.region=us-east-1
      --conf spark.hadoop.fs.s3a.path.style.access=true /opt/roadwright/jobs/submit.py

volumes:
  store:
