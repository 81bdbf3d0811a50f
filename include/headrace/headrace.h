/// The C++ interface of headrace. These headers, and what they include, are the ones installed.
#pragma once

#include "base/cpu_count.h"
#include "base/error.h"
#include "base/limits.h"
#include "collate/collate.h"
#include "collate/padded.h"
#include "datapipes/datasets/image_folder.h"
#include "datapipes/datasets/open.h"
#include "datapipes/pipe.h"
#include "datapipes/transforms/transforms.h"
#include "loader/data_loader.h"
#include "sampler/sampler.h"
#include "tensor_engine/core/tensor.h"
#include "value/object.h"
#include "value/value.h"
