"""The translations, one file for each family. Importing a family enters it in the table."""

from ..table import TRANSLATIONS
from . import creation, elementwise, indexing, layout, normalization, products, reductions, resize, windows

__all__ = [
    "creation",
    "elementwise",
    "indexing",
    "layout",
    "normalization",
    "products",
    "reductions",
    "resize",
    "windows",
]

DEFINED_BY_ONNX = {
    "Attention",
    "Celu",
    "CenterCropPad",
    "GeGLU",
    "HardSwish",
    "MeanVarianceNormalization",
    "Mish",
    "NegativeLogLikelihoodLoss",
    "RMSNormalization",
    "RotaryEmbedding",
    "Shrink",
    "SoftmaxCrossEntropyLoss",
    "SwiGLU",
    "Swish",
    "ThresholdedRelu",
}
"""The standard spells these with other operators, and the converter follows that spelling."""

SUPPORTED = TRANSLATIONS.keys() | DEFINED_BY_ONNX | {"If"}
