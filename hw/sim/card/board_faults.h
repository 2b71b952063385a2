// What can be wrong on a bench, as lines of the control socket or of --board-fault.
#pragma once

#include "card/card.h"

namespace ds {

inline constexpr const char* kBoardFaultLines =
    R"(link-fault host|ssd no-clock|no-receiver|no-signal|gen3-fails|gen2-fails|off
link-recover host|ssd
dram-fault data LINE|address BIT|silent|off)";

// Returns false if the line is about something else.
bool inflict_board_fault(Card& card, const std::string& line);
// Takes gen3x4 and the like.
Training parse_training(const std::string& word);

}  // namespace ds
