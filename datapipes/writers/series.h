/// The shards of one split, written one after another. A receipt follows each, so that a later run
/// goes on behind the last and gives the bytes that one run would have.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "datapipes/writers/container.h"
#include "datapipes/writers/keys.h"

namespace hr {

struct SeriesPlace {
  /// Where the shards go, and what stands before the number in their names.
  std::string folder;
  std::string stem;
  /// The path of a receipt, up to its number.
  std::string receipts;
};

/// What became of the samples that were read.
struct Outcomes {
  std::uint64_t written = 0;
  std::uint64_t skipped = 0;
  std::uint64_t duplicates = 0;
  /// Of those written.
  std::uint64_t renamed = 0;

  std::uint64_t read() const { return written + skipped + duplicates; }
  Outcomes& operator+=(const Outcomes& other);
};

/// What the receipts of a series say.
struct Receipts {
  Manifest manifest;
  Outcomes outcomes;
  /// The first position that they do not cover.
  std::uint64_t next = 0;
  bool finished = false;
};

/// They count up to the first whose shard is missing or has another size.
Receipts read_receipts(const SeriesPlace& place);

/// Adds the shards and fields of `more`, and takes the rest from it.
void append_manifest(Manifest& manifest, const Manifest& more);

class Series {
 public:
  /// Goes on from the receipts that are there. With `dry`, it only counts, and touches no file.
  Series(SeriesPlace place, WriterOptions options, bool dry = false);

  const Receipts& done() const { return done_; }

  /// Positions number the samples of the source. They rise, from `done().next` on.
  void add(Record record, std::uint64_t position);
  void count_skipped() { ++open_outcomes_.skipped; }
  void count_duplicate() { ++open_outcomes_.duplicates; }

  void finish();

 private:
  std::string shard_name() const;
  std::unique_ptr<Container> open_shard() const;
  void end_shard(std::uint64_t next, bool last);

  SeriesPlace place_;
  WriterOptions options_;
  bool dry_;
  Receipts done_;
  KeySet keys_;

  // Of the shard that is open.
  std::unique_ptr<Container> shard_;
  std::uint64_t bytes_ = 0;
  Outcomes open_outcomes_;
  std::set<std::string> fields_;
  std::string renamed_;
};

}  // namespace hr
