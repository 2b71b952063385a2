// A machine whose power can fail at any moment, with a host that keeps an anchor and an oracle.
#pragma once

#include "bad_block.h"
#include "drive_watch.h"

namespace ds {

// The shortest log that the card takes.
constexpr u64 kShortLog = 256;

// When the power fails: `delay` after the SSD has seen `count` things of a kind.
struct Fuse {
  enum Kind : u8 { kTime, kAnyStep, kWrite };

  Kind kind = kTime;
  Region region = Region::kData;  // of kWrite
  u64 count = 1;
  Time delay = 0;
};

class Rig {
 public:
  explicit Rig(const MachineOptions& options);

  // Runs `action`, and returns whether the fuse blew first. If so, `cut_power` must come next.
  bool run_with_fuse(const Fuse& fuse, const std::function<void()>& action);
  void cut_power(std::optional<unsigned> keep_percent = std::nullopt);

  void format();
  // Instead of `format`, before the driver starts: a locked volume in which `blocks` (ascending)
  // are written. In format 1, `machine.layout` is what the migration must make of it.
  void prefill(const std::vector<u64>& blocks, u32 version = 2);
  // For a locked volume: uses only so many blocks of its log, and goes on from that number.
  void reshape_log(u64 blocks, u64 next_number);
  // Makes that a crashed volume, with a log block for each of `log`. The first `settled` (not
  // all) are below the horizon, and the data of the others may not have arrived.
  void add_log(const std::vector<std::vector<Io>>& log, u64 settled);
  // Gives the card's status, and saves the anchor if that is success.
  u16 recover();
  // Lends the table, if there is one; then `recover`, which must succeed, and Start.
  void unlock();
  void sync();
  void checkpoint();
  void lock();
  // Does something that makes every completed write durable, and final.
  void as_flush(const std::function<void()>& action);

  // A write `as_store` goes through the window of secure memory.
  void submit(const Io& io, const std::function<void(u16)>& done, bool as_store = false);
  u16 execute(const Io& io);
  void drain();
  // Reads blocks one by one, without asking the oracle.
  std::map<u64, Content> read_all(const std::set<u64>& blocks);
  // After a cut and an unlock: has the oracle judge every block in doubt, and `also` these.
  void verify(std::set<u64> also = {});
  // The same, with every block that was ever written.
  void verify_all();

  // Flips a bit of the next block that enters the write queue in the card's DRAM.
  void flip_in_dram();

  Machine machine;
  Oracle oracle{machine.simulation};
  DriveWatch watch{machine};
  BadBlocks bad{machine, oracle};
  // Called as each write reaches the SSD, and as each of its commands completes.
  std::function<void()> on_step;
  CardStatus recovered{};  // after the last Recover that succeeded
  bool tolerate_errors = false;
  u64 stored_pages = 0;
  u64 dram_flips = 0;

 private:
  struct Blown : std::exception {};

  void count_step(Fuse::Kind kind, Region region);
  void blow_after(Time delay);
  void save_anchor() { machine.volume.anchor = machine.control.status().anchor; }
  [[nodiscard]] Request make_request(const Io& io, Content version) const;
  Request make_store(const Io& io, ByteView data);
  [[nodiscard]] static bool is_unreadable(u16 status) {
    return status == vendor::kNotAuthentic || status == nvme::kUnrecoveredRead;
  }
  void finish(const Io& io, Oracle::Moment sent, const Response& response);

  std::optional<Fuse> fuse_;
  u64 fuses_ = 0;
  size_t in_flight_ = 0;
};

}  // namespace ds
