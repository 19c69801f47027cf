"""Check a PBF file's framing. Sedona reads a file that was cut short without complaint, and gives fewer roads."""

from conf.errors import InputError
from jobs.storage import File, Storage

FRAME_BYTES = 256  # more than a block's length and header take
SIZE_FIELD, LENGTH_DELIMITED = 3, 2  # of the protobuf message BlobHeader


def check_whole(storage: Storage, file: File) -> None:
    """Step from block to block; the last one must end where the file does."""
    position = 0
    with storage.reader(file.location) as read:
        while position < file.size:
            frame = read(position, FRAME_BYTES)
            if position == 0 and b"OSMHeader" not in frame[:16]:
                raise InputError(f"{file.name}: it is not an OSM PBF file.")
            header_bytes = int.from_bytes(frame[:4])
            if b"OSM" not in frame[:9] or header_bytes > 1 << 16:
                break
            header = (
                frame[4 : 4 + header_bytes] if header_bytes + 4 <= FRAME_BYTES else read(position + 4, header_bytes)
            )
            position += 4 + header_bytes + _block_bytes(header)
    if position != file.size:
        raise InputError(f"{file.name}: the file is cut short or damaged. Download it again.")


def _block_bytes(header: bytes) -> int:
    at = 0
    while at < len(header):
        key, at = _varint(header, at)
        value, at = _varint(header, at)
        if key >> 3 == SIZE_FIELD:
            return value
        at += value if key & 7 == LENGTH_DELIMITED else 0
    return 0


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for count, byte in enumerate(data[at:]):
        value |= (byte & 0x7F) << (7 * count)
        if byte < 0x80:
            return value, at + count + 1
    return value, len(data)
