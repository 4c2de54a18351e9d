"""Pictures a second from ImageRecordIter, through MXNet's frontend.

python bench/pictures.py write FOLDER                        needs Pillow and Matplotlib
python bench/pictures.py read FOLDER [ctx=cpu]               with MXNet, which ctx=cpu lets use every core
python -m mxautograd.compat bench/pictures.py read FOLDER    with this library
"""

import io
import struct
import sys
import time
from pathlib import Path
from typing import Any

BATCH_SIZE = 32
# The size, the format and the number of the pictures.
FILES = {
    "large": ((500, 375), "JPEG", 192),
    "medium": ((341, 256), "JPEG", 192),
    "tiny": ((32, 32), "JPEG", 2048),
    "tiny-png": ((32, 32), "PNG", 2048),
}
CROP = {"rand_crop": True, "rand_mirror": True}
AREA = {"random_resized_crop": True, "min_random_area": 0.08, "min_aspect_ratio": 0.75, "max_aspect_ratio": 1.33}
JITTER = {"brightness": 0.4, "contrast": 0.4, "saturation": 0.4, "pca_noise": 0.1}
WARP = {"max_rotate_angle": 10, "max_shear_ratio": 0.1, "random_h": 36, "random_s": 50, "random_l": 50}
# The file, the side of the result and the augmentations.
CASES: dict[str, tuple[str, int, dict[str, Any]]] = {
    "crop": ("medium", 224, CROP),
    "resize": ("large", 224, {"resize": 256}),
    "jitter": ("large", 224, {**AREA, **JITTER}),
    "warp": ("medium", 224, {**CROP, **WARP}),
    "tiny": ("tiny", 32, {**CROP, "pad": 4}),
    "tiny-png": ("tiny-png", 32, {**CROP, "pad": 4}),
}


def write(folder: Path) -> None:
    from matplotlib.cbook import get_sample_data
    from PIL import Image

    photograph = Image.open(str(get_sample_data("grace_hopper.jpg", asfileobj=False)))
    folder.mkdir(parents=True, exist_ok=True)
    for name, (size, kind, count) in FILES.items():
        picture = io.BytesIO()
        photograph.resize(size).save(picture, kind, quality=95)
        record = struct.pack("<IfQQ", 0, 0, 0, 0) + picture.getvalue()
        framed = struct.pack("<2I", 0xCED7230A, len(record)) + record + bytes(-len(record) % 4)
        (folder / f"{name}.rec").write_bytes(framed * count)


def read(folder: Path, options: dict[str, str]) -> None:
    import mxnet

    for name, (file, side, augmentations) in CASES.items():
        batches = mxnet.io.ImageRecordIter(
            path_imgrec=folder / f"{file}.rec",
            data_shape=(3, side, side),
            batch_size=BATCH_SIZE,
            mean_r=123,
            std_r=58,
            verbose=False,
            **augmentations,
            **options,
        )
        batches.reset()  # discards what MXNet has read ahead
        start, count = time.perf_counter(), 0
        for batch in batches:
            batch.data[0].wait_to_read()
            count += BATCH_SIZE
        print(f"{name} {count / (time.perf_counter() - start):.0f}", flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "write":
        write(Path(sys.argv[2]))
    else:
        read(Path(sys.argv[2]), dict(option.split("=") for option in sys.argv[3:]))
