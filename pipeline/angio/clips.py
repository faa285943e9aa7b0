"""A run as a reader plays it: small, and lossy. Nothing is measured on it, and its key frame is kept apart, exact."""

import struct

import cv2
import numpy as np

from pipeline.angio.drawing import display_range

MAX_SIDE = 512
JPEG_QUALITY = 75


def clip_of(frames: np.ndarray, key_frame: np.ndarray) -> bytes:
    """Each frame is a JPEG in the key frame's window, after its length as a little-endian 32-bit number."""
    (low, high), scale = display_range(key_frame), min(MAX_SIDE / max(key_frame.shape), 1)
    size = [max(round(side * scale), 1) for side in key_frame.shape[::-1]]
    pieces = []
    for frame in frames:
        small = cv2.resize(frame.astype(np.float32), size, interpolation=cv2.INTER_AREA)
        grey = np.clip((small - low) * (255 / (high - low)), 0, 255).round().astype(np.uint8)
        jpeg = cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
        pieces += [struct.pack("<I", len(jpeg)), jpeg]
    return b"".join(pieces)
