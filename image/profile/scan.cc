#include "image/profile/scan.h"

#include <mutex>
#include <thread>

#include "absl/time/clock.h"
#include "image/profile/profile.h"
#include "image/source/store.h"

namespace cudagate::image {
namespace {

class TreeReader {
 public:
  TreeReader(const Content& content, const ScanOptions& options)
      : content_(content), options_(options), deadline_(absl::Now() + options.time_limit) {}

  absl::StatusOr<Tree> Read() {
    {
      const std::jthread second([this] { Work(); });
      Work();
    }
    // That is no limit of this image's, and a later scan may have the memory to itself.
    if (HasMark(failure_, kOutOfTime) && budget_.has_waited())
      return absl::ResourceExhaustedError("the scan ran out of time, after waiting for other large images");
    RETURN_IF_ERROR(failure_);
    return std::move(tree_);
  }

 private:
  absl::Status Proceed() const {
    if (failed_ || options_.stop.stop_requested()) return absl::CancelledError("the scan was stopped");
    if (absl::Now() < deadline_) return absl::OkStatus();
    return Marked(absl::OutOfRangeError(absl::StrCat("the scan took over ", absl::FormatDuration(options_.time_limit))),
                  kOutOfTime);
  }

  void Work() {
    for (size_t index = next_to_read_++; index < content_.layers.size() && !failed_; index = next_to_read_++) {
      Finish(index, EntriesOf(content_.layers[index]));
    }
  }

  absl::StatusOr<Entries> EntriesOf(const LayerBlob& layer) {
    RETURN_IF_ERROR(Proceed());
    LayerCache* cache = layer.digest.empty() ? nullptr : options_.cache;
    if (const std::optional<std::string> record = cache ? cache->Find(layer.digest) : std::nullopt) {
      absl::StatusOr<Entries> entries = DecodeLayer(*record, budget_);
      if (!absl::IsDataLoss(entries.status())) return entries;
    }
    const auto read_counting = [&](const ByteSink& sink) {
      return layer.read([&](string_view bytes) {
        if (options_.on_download) options_.on_download(std::ssize(bytes));
        RETURN_IF_ERROR(Proceed());
        return sink(bytes);
      });
    };
    ASSIGN_OR_RETURN(Entries entries, ReadLayer({layer.size, read_counting}, budget_, [this] { return Proceed(); }));
    if (const std::optional<std::string> record = cache ? EncodeLayer(entries) : std::nullopt)
      cache->Put(layer.digest, *record);
    return entries;
  }

  void Finish(size_t index, absl::StatusOr<Entries> entries) {
    const std::scoped_lock lock(mutex_);
    failure_.Update(Within(absl::StrCat("layer ", index + 1), entries.status()));
    if (entries.ok()) waiting_.emplace(index, *std::move(entries));
    while (failure_.ok() && waiting_.contains(next_to_apply_)) {
      auto next = waiting_.extract(next_to_apply_++);
      failure_.Update(Within(absl::StrCat("layer ", next.key() + 1), tree_.Apply(std::move(next.mapped()))));
    }
    failed_ = !failure_.ok();
  }

  const Content& content_;
  const ScanOptions& options_;
  const absl::Time deadline_;
  Budget budget_{[this] { return Proceed(); }};
  std::atomic<size_t> next_to_read_ = 0;
  std::atomic<bool> failed_ = false;

  std::mutex mutex_;  // Guards the rest.
  std::map<size_t, Entries> waiting_;
  size_t next_to_apply_ = 0;
  Tree tree_;
  absl::Status failure_;
};

}  // namespace

absl::StatusOr<Tree> ReadTree(const Content& content, const ScanOptions& options) {
  return TreeReader(content, options).Read();
}

absl::StatusOr<ImageProfile> Scan(const Content& content, const ScanOptions& options) {
  TreeReader reader(content, options);  // Its budget covers the tree, and so must outlive it.
  ASSIGN_OR_RETURN(const Tree tree, reader.Read());
  ImageProfile profile = BuildProfile(tree, content.config);
  profile.set_digest(content.digest);
  return profile;
}

absl::StatusOr<ImageProfile> ScanDirectory(const std::string& root) {
  Budget budget;
  ASSIGN_OR_RETURN(Entries entries, ReadDirectory(root, budget));
  Tree tree;
  RETURN_IF_ERROR(tree.Apply(std::move(entries)));
  return BuildProfile(tree, {});
}

}  // namespace cudagate::image
