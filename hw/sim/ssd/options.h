// What kind of drive the SSD model is.
#pragma once

#include "ssd/dma_engine.h"
#include "ssd/host_map.h"
#include "ssd/model_file.h"
#include "ssd/write_cache.h"

namespace ds {

// What a real drive may be slow at. These come on top of its timing.
struct SsdDelays {
  Time config_retry = 0;           // after each link-up, Configuration Retry Status for so long
  Time ready = 20 * kMicrosecond;  // from CC.EN to CSTS.RDY; CAP.TO covers it
  Time identify = 0;
  Time format = 0;
  Time shutdown = 0;  // RTD3E covers it
  // Deallocates are served one at a time.
  Time deallocate = 0;
  Time deallocate_range = 0;
  Time deallocate_gib = 0;
  bool deallocate_stalls = false;  // all other I/O waits for them
};

struct SsdOptions {
  SsdTiming timing = load_ssd_model("znand");
  u32 sector_size = 4096;
  bool offers_both_sizes = false;  // Format NVM chooses 512 or 4096 bytes
  u8 mdts = 8;                     // the largest transfer is 2^mdts pages; 0 is no limit
  u32 max_queue_entries = 1024;
  u16 io_queues = 8;          // at most 15
  u8 doorbell_stride = 0;     // doorbells are 4 << stride bytes apart; at most 6
  bool atomic_blocks = true;  // with 512-byte sectors, whether AWUPF covers 4 KiB
  bool discard = true;        // Dataset Management and Write Zeroes
  bool volatile_cache = true;
  u64 serial = 1;
  Time link_training = 100 * kMicrosecond;
  bool aborts = true;  // many drives answer every Abort with "not aborted"
  SsdDelays delays;
  HostMap::Options host_memory;
  Time jitter = 0;  // each command starts up to this much late, which reorders them
  DmaHabits dma;
  WriteCache::Options cache;
};

}  // namespace ds
