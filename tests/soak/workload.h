// Random I/O on a few crowded places, so that commands overlap and dirty nodes are evicted.
#pragma once

#include "rig.h"

namespace ds {

class Workload {
 public:
  Workload(Rig& rig, Random random);

  // Starts this many I/Os, with a depth and a mix of their own, and returns at once.
  void launch(u64 ios);
  // Waits until at most this many have yet to be sent.
  void wait_until_left(u64 ios);
  void stop() { left_ = 0; }
  // A trim that holds a whole inner node.
  Io large_trim();
  // One of the blocks that the latest I/O is likely to have touched.
  u64 busy_block();
  // Single writes and trims, for a log that the card did not write.
  std::vector<std::vector<Io>> draw_log(u64 blocks);

 private:
  struct Mix {
    unsigned flush_percent, trim_percent, read_percent, fua_percent, store_percent;
    size_t places;
  };

  Io draw();
  void feed();

  Rig& rig_;
  Random random_;
  std::vector<u64> places_;
  Mix mix_{.places = 1};
  u64 left_ = 0;
};

}  // namespace ds
