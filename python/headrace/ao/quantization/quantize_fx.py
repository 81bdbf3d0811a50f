"""Another name of `headrace.quantization.quantize_fx`."""

from ...quantization.quantize_fx import convert_fx, prepare_fx, prepare_qat_fx

__all__ = ["convert_fx", "prepare_fx", "prepare_qat_fx"]
