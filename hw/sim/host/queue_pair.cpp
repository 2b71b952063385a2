#include "host/queue_pair.h"

#include "base/failure.h"

namespace ds {

QueuePair::QueuePair(Simulation& simulation, RootComplex& root, HostMemory& memory, u16 id,
                     u32 entries, u64 doorbell_stride)
    : simulation_(simulation),
      root_(root),
      memory_(memory),
      id_(id),
      entries_(entries),
      sq_doorbell_(nvme::kDoorbells + 2 * doorbell_stride * id),
      cq_doorbell_(sq_doorbell_ + doorbell_stride),
      submissions_(memory.allocate(entries * sizeof(nvme::Command), HostMemory::kDeviceReads)),
      completions_(memory.allocate(entries * sizeof(nvme::Completion), HostMemory::kDeviceWrites)) {
  memory_.write(completions_.address, Bytes(completions_.size));
}

QueuePair::~QueuePair() {
  memory_.release(submissions_);
  memory_.release(completions_);
}

void QueuePair::submit(Request request, Callback done) {
  waiting_.push_back({std::move(request), std::move(done), simulation_.now()});
  issue_waiting();
}

void QueuePair::issue_waiting() {
  constexpr u16 kIdStep = 0x1235;  // odd, so it visits every id and moves all 16 bits
  while (!waiting_.empty() && in_flight_.size() + 1 < entries_ &&
         (sq_tail_ + 1) % entries_ != sq_head_) {
    while (in_flight_.contains(next_command_id_) || next_command_id_ == 0xFFFF) {
      next_command_id_ += kIdStep;
    }
    Entry& entry = in_flight_[next_command_id_] = std::move(waiting_.front());
    waiting_.pop_front();
    nvme::Command& command = entry.request.command;
    command.id = next_command_id_;
    next_command_id_ += kIdStep;
    if (!entry.request.data.empty()) map_data(entry);
    nvme::Command sent = command;
    if (entry.request.spoil) entry.request.spoil(sent);
    memory_.write(submissions_.address + sq_tail_ * sizeof sent, bytes_of(sent));
    sq_tail_ = (sq_tail_ + 1) % entries_;
    root_.write32(0, sq_doorbell_, sq_tail_);
    if (entry.request.timeout != kNever) {
      entry.deadline = simulation_.now() + entry.request.timeout;
      on_issue(entry.deadline);
    }
  }
}

// No two pages of a buffer are adjacent.
void QueuePair::map_data(Entry& entry) {
  nvme::Command& command = entry.request.command;
  const auto access = static_cast<HostMemory::Access>(command.opcode & 3);
  ByteView left = entry.request.data;
  for (u64 offset = entry.request.page_offset; !left.empty(); offset = 0) {
    const u64 size = std::min<u64>(left.size(), kBlockSize - offset);
    entry.pages.push_back(memory_.allocate(size, access, offset));
    memory_.write(entry.pages.back().address, left.first(size));
    left = left.subspan(size);
  }
  command.prp1 = entry.pages[0].address;
  if (entry.pages.size() == 2) command.prp2 = entry.pages[1].address;
  if (entry.pages.size() > 2) command.prp2 = build_list(entry);
}

u64 QueuePair::build_list(Entry& entry) {
  std::optional<u64> link_slot;
  u64 offset = entry.request.list_offset;
  for (size_t next = 1; next < entry.pages.size(); offset = 0) {
    const u64 left = entry.pages.size() - next;
    const u64 slots = std::min(left, (kBlockSize - offset) / 8);
    entry.lists.push_back(memory_.allocate(8 * slots, HostMemory::kDeviceReads, offset));
    const u64 list = entry.lists.back().address;
    if (link_slot) memory_.write(*link_slot, bytes_of(list));
    for (u64 slot = 0; slot < (slots < left ? slots - 1 : slots); ++slot) {
      memory_.write(list + 8 * slot, bytes_of(entry.pages[next++].address));
    }
    link_slot = list + 8 * (slots - 1);
  }
  return entry.lists.front().address;
}

void QueuePair::poll() {
  const u64 completed_before = completed_;
  while (true) {
    nvme::Completion completion;
    memory_.read(completions_.address + cq_head_ * sizeof completion,
                 writable_bytes_of(completion));
    if (((completion.status_and_phase & 1) != 0) != phase_) break;
    cq_head_ = (cq_head_ + 1) % entries_;
    if (cq_head_ == 0) phase_ = !phase_;

    const auto ahead = [this](u32 index) { return (index + entries_ - sq_head_) % entries_; };
    auto node = in_flight_.extract(completion.id);
    if (node.empty() || completion.sq_id != id_) {
      fail("queue ", id_, " got a completion for command ", hex(completion.id), " of queue ",
           completion.sq_id, ", which is not in flight");
    }
    if (completion.sq_head >= entries_ || ahead(completion.sq_head) > ahead(sq_tail_)) {
      fail("queue ", id_, " got head ", completion.sq_head, " after ", sq_head_, ", with tail ",
           sq_tail_);
    }
    sq_head_ = completion.sq_head;
    ++completed_;
    const u16 status = completion.status_and_phase >> 1;
    finish(std::move(node.mapped()), {.status = static_cast<u16>(status & nvme::kStatusMask),
                                      .do_not_retry = (status & nvme::kDoNotRetry) != 0,
                                      .retry_delay = static_cast<u8>(status >> 11 & 3),
                                      .result = completion.result});
  }
  if (completed_ == completed_before) return;
  root_.write32(0, cq_doorbell_, cq_head_);
  issue_waiting();
}

void QueuePair::finish(Entry entry, Response response) {
  const bool received = entry.request.command.receives_data();
  u64 offset = 0;
  for (const HostMemory::Buffer page : entry.pages) {
    if (received)
      memory_.read(page.address, ByteSpan(entry.request.data).subspan(offset, page.size));
    offset += page.size;
    memory_.release(page);
  }
  for (const HostMemory::Buffer list : entry.lists) memory_.release(list);
  response.latency = simulation_.now() - entry.submitted;
  if (!response.ok() && on_failure(entry.request, entry.done, response)) return;
  if (received) response.data = std::move(entry.request.data);
  if (entry.done) entry.done(std::move(response));
}

void QueuePair::abort_all() {
  for (auto& [id, entry] : std::exchange(in_flight_, {})) {
    finish(std::move(entry), {.status = Response::kAborted});
  }
  for (Entry& entry : std::exchange(waiting_, {})) {
    finish(std::move(entry), {.status = Response::kAborted});
  }
}

QueuePair::Timer QueuePair::next_timeout() const {
  Timer first;
  for (const auto& [id, entry] : in_flight_) {
    if (entry.deadline < first.deadline) first = {id, entry.deadline, entry.request.may_be_late};
  }
  return first;
}

bool QueuePair::extend(u16 command_id) {
  Entry& entry = in_flight_.at(command_id);
  if (std::exchange(entry.extended, true)) return false;
  entry.deadline += entry.request.timeout;
  return true;
}

std::string QueuePair::describe() const {
  constexpr size_t kShown = 6;
  std::string result;
  size_t count = 0;
  for (const auto& [id, entry] : in_flight_) {
    if (++count > kShown) return text(result, "\n  and ", in_flight_.size() - kShown, " more");
    const nvme::Command& command = entry.request.command;
    result += text("\n  queue ", id_, " id ", hex(id), " opcode ", hex(command.opcode), " cdw10 ",
                   command.cdw10, " cdw12 ", hex(command.cdw12), ", since cycle ",
                   entry.submitted / kCycle);
  }
  return result;
}

}  // namespace ds
