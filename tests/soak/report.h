// What a history tells soak.py on stdout, so that the Python reader can check the card's images.
#pragma once

#include "rig.h"

namespace ds {

class Report {
 public:
  // Saves no images if `folder` is empty.
  Report(Rig& rig, std::string folder);

  void count(const std::string& name, u64 more = 1) { counts_[name] += more; }
  void save_image();
  // A bad block may have changed these, so the images so far need not agree on them.
  void excuse(u64 first, u64 count) const;
  // It holds for every image since the last time: a recovery that is cut short changes nothing.
  void tell_content() const;
  void tell_counts() const;

 private:
  Rig& rig_;
  std::string folder_;
  std::map<std::string, u64> counts_;
  u64 images_ = 0;
};

}  // namespace ds
