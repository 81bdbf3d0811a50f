"""Models in 8-bit integers, under the names of `torch.ao.quantization`."""

from . import quantize_fx
from ._dynamic import quantize_dynamic
from ._observers import FakeQuantize, HistogramObserver, MinMaxObserver, MovingAverageMinMaxObserver, MovingAveragePerChannelMinMaxObserver, ObserverBase, PerChannelMinMaxObserver, PlaceholderObserver, disable_fake_quant, disable_observer, enable_fake_quant, enable_observer
from ._settings import QConfig, QConfigMapping, default_dynamic_qconfig, default_observer, default_per_channel_qconfig, default_per_channel_weight_observer, default_qconfig, default_weight_observer, get_default_qat_qconfig, get_default_qat_qconfig_mapping, get_default_qconfig, get_default_qconfig_mapping, per_channel_dynamic_qconfig
from .quantize_fx import convert_fx, prepare_fx, prepare_qat_fx

__all__ = ['FakeQuantize', 'HistogramObserver', 'MinMaxObserver', 'MovingAverageMinMaxObserver', 'MovingAveragePerChannelMinMaxObserver', 'ObserverBase', 'PerChannelMinMaxObserver', 'PlaceholderObserver', 'QConfig', 'QConfigMapping', 'convert_fx', 'default_dynamic_qconfig', 'default_observer', 'default_per_channel_qconfig', 'default_per_channel_weight_observer', 'default_qconfig', 'default_weight_observer', 'disable_fake_quant', 'disable_observer', 'enable_fake_quant', 'enable_observer', 'get_default_qat_qconfig', 'get_default_qat_qconfig_mapping', 'get_default_qconfig', 'get_default_qconfig_mapping', 'per_channel_dynamic_qconfig', 'prepare_fx', 'prepare_qat_fx', 'quantize_dynamic', 'quantize_fx']
