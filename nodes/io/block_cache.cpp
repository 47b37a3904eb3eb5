#include "nodes/io/block_cache.hpp"

#include <condition_variable>
#include <list>
#include <map>
#include <mutex>

namespace sonoflow::nodes {
namespace {

// Samples that are kept: enough for the clips that the threads have in hand.
constexpr Index least_samples = Index{1} << 22, samples_per_thread = Index{1} << 21, most_samples = Index{1} << 26;
constexpr Index spare_cursors = 4, cursors_per_thread = 2;
/// Decoding more blocks than this a second time is worth a larger cache.
constexpr Index long_rewind = 64;

using BlockPointer = std::shared_ptr<const DecodedBlock>;

class BlockCache {
 public:
  BlockPointer get(const BlockStream& stream, const InputFile& file, Index number) {
    std::unique_lock lock(mutex_);
    count_this_thread();
    while (true) {
      if (const auto found = places_.find({stream.id(), number}); found != places_.end()) {
        blocks_.splice(blocks_.begin(), blocks_, found->second);
        return found->second->second;
      }
      const auto cursor = cursor_for(stream, number);
      if (!cursor->busy) return advance(cursor, file, number, lock);
      progress_.wait(lock);
    }
  }

  void put(const BlockStream& stream, Index number, BlockPointer block) {
    const std::scoped_lock lock(mutex_);
    count_this_thread();
    store({stream.id(), number}, std::move(block));
  }

 private:
  using Key = std::pair<Index, Index>;  // a stream's id, and a block's number

  struct Cursor {
    std::shared_ptr<const BlockStream> stream;
    std::unique_ptr<BlockDecoder> decoder;
    Index next = 0;  // block
    bool busy = false;
  };
  using CursorPlace = std::list<Cursor>::iterator;

  void count_this_thread() {
    thread_local bool counted = false;
    if (!std::exchange(counted, true)) ++threads_;
  }

  /// The cursor that will reach the block soonest; a new one, if none is between its entry and it.
  CursorPlace cursor_for(const BlockStream& stream, Index number) {
    const Index entry = stream.entry_before(number);
    auto best = cursors_.end();
    bool was_passed = false;
    for (auto each = cursors_.begin(); each != cursors_.end(); ++each) {
      if (each->stream.get() != &stream || each->next < entry) continue;
      if (each->next > number) {
        was_passed = true;
      } else if (best == cursors_.end() || each->next > best->next) {
        best = each;
      }
    }
    if (best != cursors_.end()) return best;
    if (was_passed && number - entry > long_rewind) extra_samples_ = capacity();
    Cursor cursor{.stream = stream.shared_from_this(), .decoder = retire_cursor(stream), .next = entry};
    return cursors_.insert(cursors_.begin(), std::move(cursor));
  }

  /// Closes the cursor that has been idle longest, if there are many. Gives its decoder, if that is of `stream`.
  std::unique_ptr<BlockDecoder> retire_cursor(const BlockStream& stream) {
    if (std::ssize(cursors_) < spare_cursors + cursors_per_thread * threads_) return nullptr;
    const auto oldest = std::find_if(cursors_.rbegin(), cursors_.rend(), [](const Cursor& each) { return !each.busy; });
    if (oldest == cursors_.rend()) return nullptr;
    std::unique_ptr<BlockDecoder> decoder;
    if (oldest->stream.get() == &stream) decoder = std::move(oldest->decoder);
    cursors_.erase(std::next(oldest).base());
    return decoder;
  }

  /// Decodes up to a block. Other threads may wait meanwhile for the blocks on the way.
  BlockPointer advance(CursorPlace cursor, const InputFile& file, Index number, std::unique_lock<std::mutex>& lock) {
    cursor->busy = true;
    BlockPointer block;
    try {
      while (cursor->next <= number) {
        lock.unlock();
        if (!cursor->decoder) cursor->decoder = cursor->stream->open(file);
        block = std::make_shared<const DecodedBlock>(cursor->decoder->decode(cursor->next));
        lock.lock();
        store({cursor->stream->id(), cursor->next}, block);
        ++cursor->next;
        progress_.notify_all();
      }
    } catch (...) {
      if (!lock.owns_lock()) lock.lock();
      cursors_.erase(cursor);
      progress_.notify_all();
      throw;
    }
    cursor->busy = false;
    if (cursor->next == cursor->stream->block_count()) {
      cursors_.erase(cursor);
    } else {
      cursors_.splice(cursors_.begin(), cursors_, cursor);
    }
    return block;
  }

  Index capacity() const {
    return std::min(least_samples + samples_per_thread * threads_ + extra_samples_, most_samples);
  }

  static Index cost(const DecodedBlock& block) {
    constexpr Index bookkeeping = 64;
    return static_cast<Index>(block.samples.capacity()) + bookkeeping;
  }

  void store(const Key& key, BlockPointer block) {
    if (places_.contains(key)) return;
    samples_ += cost(*block);
    blocks_.emplace_front(key, std::move(block));
    places_[key] = blocks_.begin();
    while (samples_ > capacity() && blocks_.size() > 1) {
      samples_ -= cost(*blocks_.back().second);
      places_.erase(blocks_.back().first);
      blocks_.pop_back();
    }
  }

  std::mutex mutex_;
  std::condition_variable progress_;
  // Both lists have the latest used first.
  std::list<Cursor> cursors_;
  std::list<std::pair<Key, BlockPointer>> blocks_;
  std::map<Key, decltype(blocks_)::iterator> places_;
  Index samples_ = 0, extra_samples_ = 0, threads_ = 0;
};

BlockCache& cache() {
  static BlockCache instance;
  return instance;
}

Index next_id() {
  static std::atomic<Index> count = 0;
  return count++;
}

}  // namespace

BlockStream::BlockStream() : id_(next_id()) {}

BlockPointer BlockStream::block(const InputFile& file, Index number) const { return cache().get(*this, file, number); }

void BlockStream::keep(Index number, DecodedBlock decoded) const {
  cache().put(*this, number, std::make_shared<const DecodedBlock>(std::move(decoded)));
}

}  // namespace sonoflow::nodes
