// One NVMe submission queue and its completion queue, with the buffers of the commands in flight.
#pragma once

#include <map>

#include "base/nvme.h"
#include "host/memory.h"

namespace ds {

struct Request {
  nvme::Command command;  // its id and PRPs are filled in
  // The buffer's content at submission. The opcode says which way it moves.
  Bytes data;
  u32 page_offset = 0;  // of the buffer; a multiple of 4
  u32 list_offset = 0;  // of the PRP list; a multiple of 8. One near 4096 makes the list chain
  std::function<void(nvme::Command&)> spoil;  // gets the last word, to make a bad command
  Time timeout = 0;                           // 0 is Linux's own, and kNever is none
  bool may_be_late = false;                   // an admin command whose timeout is no Failure
  unsigned retries = 0;
};

struct Response {
  // What Linux reports for a command that a reset took away.
  static constexpr u16 kAborted = 0x371;

  u16 status = 0;  // as in nvme::Status
  bool do_not_retry = false;
  u8 retry_delay = 0;  // which of CRDT1 to CRDT3, or 0
  u32 result = 0;
  Bytes data;  // the buffer's content at completion, if the device could write it
  Time latency = 0;

  [[nodiscard]] bool ok() const { return status == nvme::kSuccess; }
};

using Callback = std::function<void(Response)>;

class QueuePair {
 public:
  struct Timer {
    u16 command_id = 0;
    Time deadline = kNever;
    bool may_be_late = false;
  };

  QueuePair(Simulation& simulation, RootComplex& root, HostMemory& memory, u16 id, u32 entries,
            u64 doorbell_stride);
  ~QueuePair();
  QueuePair(const QueuePair&) = delete;
  QueuePair& operator=(const QueuePair&) = delete;

  [[nodiscard]] u64 submissions() const { return submissions_.address; }
  [[nodiscard]] u64 completions() const { return completions_.address; }
  [[nodiscard]] size_t outstanding() const { return in_flight_.size() + waiting_.size(); }
  [[nodiscard]] u64 completed() const { return completed_; }
  [[nodiscard]] std::string describe() const;

  // Waits its turn if the ring is full.
  void submit(Request request, Callback done);
  void poll();
  // Completes every command as aborted.
  void abort_all();

  // The command in flight that times out first.
  [[nodiscard]] Timer next_timeout() const;
  // Gives the command its time once more. False if it has had that already.
  bool extend(u16 command_id);

  // Gets each command's deadline, as it enters the ring.
  std::function<void(Time)> on_issue;
  // Sees each command that failed, and returns true if it took the command to send it again.
  std::function<bool(Request&, Callback&, const Response&)> on_failure;

 private:
  struct Entry {
    Request request;
    Callback done;
    Time submitted;
    std::vector<HostMemory::Buffer> pages;
    std::vector<HostMemory::Buffer> lists;
    Time deadline = kNever;
    bool extended = false;
  };

  void issue_waiting();
  void map_data(Entry& entry);
  u64 build_list(Entry& entry);
  void finish(Entry entry, Response response);

  Simulation& simulation_;
  RootComplex& root_;
  HostMemory& memory_;
  u16 id_;
  u32 entries_;
  u64 sq_doorbell_;
  u64 cq_doorbell_;
  HostMemory::Buffer submissions_;
  HostMemory::Buffer completions_;
  u32 sq_tail_ = 0;
  u32 sq_head_ = 0;
  u32 cq_head_ = 0;
  bool phase_ = true;
  u16 next_command_id_ = 0;
  u64 completed_ = 0;
  std::map<u16, Entry> in_flight_;
  std::deque<Entry> waiting_;
};

}  // namespace ds
