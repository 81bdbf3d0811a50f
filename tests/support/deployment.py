"""The models of examples/, ready for inference, each with a maker of inputs for a batch size."""

import functools

import headrace as hr
from support.examples import models_in


def _ready(model):
    for module in model.modules():
        if isinstance(module, hr.nn.BatchNorm2d):
            module.running_mean.normal_(0, 0.1)
            module.running_var.uniform_(0.5, 1.5)
    return model.eval()


def _cnn(models):
    return _ready(models["small_cnn"]()), lambda batch: hr.randn(batch, 1, 28, 28)


def _resnet(models):
    return _ready(models["ResNet18"](10)), lambda batch: hr.randn(batch, 3, 64, 64)


def _transformer(models):
    return models["LanguageModel"](50, 12, 16, 2).eval(), lambda batch: hr.randint(50, (batch, 9))


EXAMPLES = {
    name: functools.cache(lambda make=make: make(vars(models_in("headrace"))))
    for name, make in (("cnn", _cnn), ("resnet18", _resnet), ("transformer", _transformer))
}
