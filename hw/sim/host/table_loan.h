// What dshield.ko does to lend the card memory for its table: the `loan` registers of BAR4.
#pragma once

#include "host/lent_memory.h"

namespace ds {

// The methods run the simulation until the card has answered.
class TableLoan {
 public:
  enum Holding : u8 { kNoLoan, kHeld, kAsking };

  TableLoan(Simulation& simulation, RootComplex& root, HostMemory& memory)
      : simulation_(simulation), root_(root), memory_(memory) {}

  // Takes back any earlier loan first. Returns false if the card refuses.
  bool lend(u64 size);
  void take_back();
  // After the controller was enabled: lends the same memory again, if the card asks for it.
  void renew();
  // The controller has stopped, so the card must leave the memory alone until `renew`.
  void suspend() { memory_.close(); }
  // The host has lost its power, or its kernel: the card is told nothing.
  void forget() { memory_.release(); }

  Holding holding();
  [[nodiscard]] const LentMemory& memory() const { return memory_; }

  u64 chunk = 32 * kMiB;  // as with an IOMMU
  bool answers = true;    // whether `renew` does anything

 private:
  enum Action : u8 { kTakeBack, kLend, kLendAgain };

  Holding request(Action action);
  u32 await_state(const std::function<bool(u32)>& wanted);

  Simulation& simulation_;
  RootComplex& root_;
  LentMemory memory_;
};

}  // namespace ds
