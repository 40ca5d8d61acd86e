"""What a bad disk does to a file."""

import os


def flip_bit(path, fraction=0.4):
    with open(path, "r+b") as file:
        offset = int(os.fstat(file.fileno()).st_size * fraction)
        for byte in os.pread(file.fileno(), 1, offset):
            os.pwrite(file.fileno(), bytes([byte ^ 4]), offset)


def flip_index_bit(path):
    flip_bit(path, 1 - 30 / max(path.stat().st_size, 30))


def cut_short(path):
    os.truncate(path, path.stat().st_size // 2)


def remove(path):
    path.unlink()


DAMAGES = [flip_bit, flip_index_bit, cut_short, remove]


def fill_disk(folder):
    """Returns the file that takes all the room."""
    filler = folder / "filler"
    room = os.statvfs(folder)
    filler.write_bytes(bytes(room.f_bavail * room.f_frsize))
    return filler
