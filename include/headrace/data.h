/// Pipes, transforms, the loader and the shard writer, with tensors but without their operators.
#pragma once

#include <headrace/version.h>

#include "base/cancellation.h"
#include "base/cpu_count.h"
#include "base/error.h"
#include "base/limits.h"
#include "collate/collate.h"
#include "collate/padded.h"
#include "datapipes/datasets/coco_detection.h"
#include "datapipes/datasets/image_folder.h"
#include "datapipes/datasets/open.h"
#include "datapipes/decoding/io.h"
#include "datapipes/pipe.h"
#include "datapipes/remote/filesystem.h"
#include "datapipes/remote/options.h"
#include "datapipes/transforms/spectrogram.h"
#include "datapipes/transforms/v2.h"
#include "datapipes/writers/shard_writer.h"
#include "loader/data_loader.h"
#include "sampler/sampler.h"
#include "tensor_engine/api/index.h"
#include "value/object.h"
#include "value/value.h"
