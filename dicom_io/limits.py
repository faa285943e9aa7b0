"""What the node will take. Each limit is well above real use."""

from pydicom import uid

MAX_OBJECT_BYTES = 1024**3
MAX_DECODED_BYTES = 2 * 1024**3
MAX_FRAMES = 10_000
MAX_ELEMENTS = 10_000_000
MAX_SIDE_PIXELS = 4096
MAX_IMAGES_PER_STUDY = 50_000
MAX_UNZIPPED_BYTES = 16 * 1024**3
# How much of an object is handled at a time, so that its size does not show in the memory used.
BLOCK_BYTES = 1 << 18

MR_CLASSES = (uid.MRImageStorage, uid.EnhancedMRImageStorage, uid.LegacyConvertedEnhancedMRImageStorage)
# The second is Label Map Segmentation Storage, which pydicom does not name yet.
SEG_CLASSES = (uid.SegmentationStorage, uid.UID("1.2.840.10008.5.1.4.1.1.66.7"))
XA_CLASSES = (uid.XRayAngiographicImageStorage, uid.EnhancedXAImageStorage)
# Saved pictures, which do not say how they were acquired.
CAPTURE_CLASSES = (
    uid.SecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
)

HTJ2K_SYNTAXES = (uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K)
# Only what can be decoded exactly, so that a sender converts the rest. In order of preference.
TRANSFER_SYNTAXES = (
    uid.ExplicitVRLittleEndian,
    uid.ImplicitVRLittleEndian,
    uid.JPEGLosslessSV1,
    uid.JPEGLossless,
    uid.JPEGLSLossless,
    uid.JPEG2000Lossless,
    uid.RLELossless,
    uid.DeflatedExplicitVRLittleEndian,
    uid.ExplicitVRBigEndian,
    uid.JPEGLSNearLossless,
    uid.JPEG2000,
    uid.JPEGBaseline8Bit,
    *HTJ2K_SYNTAXES,
)


def size_fault(rows: int, columns: int, frames: int, bytes_per_pixel: int) -> str | None:
    if max(rows, columns) > MAX_SIDE_PIXELS:
        return f"an image side is over the limit of {MAX_SIDE_PIXELS} pixels"
    if frames > MAX_FRAMES:
        return f"it has over {MAX_FRAMES} frames, which is the limit"
    if rows * columns * frames * bytes_per_pixel > MAX_DECODED_BYTES:
        return f"its pixels would decode to over {MAX_DECODED_BYTES >> 30} GiB, which is the limit"
    return None
