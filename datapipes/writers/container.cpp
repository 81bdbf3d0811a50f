#include "datapipes/writers/container.h"

#include "datapipes/formats/records/tfrecord_writer.h"
#include "datapipes/formats/webdataset/shard_index.h"
#include "datapipes/writers/small_files.h"

namespace hr {
namespace {

class TfRecordContainer final : public Container {
 public:
  explicit TfRecordContainer(const std::string& path) : file_(path) {}

  void add(const Record& record) override {
    Value example = record.fields;
    example.set("__key__", record.key);
    file_.write(encode_tfrecord(example));
  }

  Manifest::Shard finish(std::string_view /*renamed*/) override { return file_.commit(); }

 private:
  ShardFile file_;
};

}  // namespace

std::unique_ptr<Container> tfrecord_container(const std::string& path) {
  return std::make_unique<TfRecordContainer>(path);
}

void ShardFile::write(std::span<const std::uint8_t> bytes) {
  digest_.add(bytes);
  output_->write(bytes);
  size_ += bytes.size();
}

void ShardFile::write(std::string_view bytes) {
  write(span_of(bytes));
}

Manifest::Shard ShardFile::commit() {
  output_->commit();
  return {.size = size_, .checksum = digest_.checksum()};
}

Manifest::Shard ShardFile::commit_with_index(const std::optional<Buffer>& index) {
  Manifest::Shard shard = commit();
  write_file(index_path(path_), (index ? *index : scan_shard(path_).index).view());
  shard.indexed = true;
  return shard;
}

}  // namespace hr
