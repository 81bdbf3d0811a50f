/// Writes the records that kTfRecordFormat reads.
#pragma once

#include <string>

#include "value/value.h"

namespace hr {

/// A dict as one `tf.train.Example`, framed with its length and checksums; a file is such records
/// in a row. Equal dicts give equal bytes. Bytes and text become a bytes_list, bools and integers
/// an int64_list, and floats a float_list, which has 32 bits. A tensor or a list is flattened, and
/// None is a feature of no kind. Throws a TypeError that names the field for anything else.
std::string encode_tfrecord(const Value& sample);

}  // namespace hr
