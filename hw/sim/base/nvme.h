// The parts of the NVMe specification that the host and SSD models share.
#pragma once

#include "base/bytes.h"

namespace ds::nvme {

enum Register : u16 {
  kCap = 0x00,
  kVs = 0x08,
  kCc = 0x14,
  kCsts = 0x1C,
  kAqa = 0x24,
  kAsq = 0x28,
  kAcq = 0x30,
  kDoorbells = 0x1000,
};

constexpr u32 kCcEnable = 1;
constexpr u32 kCcShutdown = 1 << 14;
constexpr u32 kCcShutdownMask = 3 << 14;
constexpr u32 kCcEntrySizes = 6 << 16 | 4 << 20;
constexpr u32 kCstsReady = 1;
constexpr u32 kCstsFatal = 2;
constexpr u32 kCstsShuttingDown = 1 << 2;
constexpr u32 kCstsShutdownDone = 2 << 2;
constexpr u32 kCstsShutdownMask = 3 << 2;

enum AdminOpcode : u8 {
  kDeleteSq = 0x00,
  kCreateSq = 0x01,
  kGetLogPage = 0x02,
  kDeleteCq = 0x04,
  kCreateCq = 0x05,
  kIdentify = 0x06,
  kAbort = 0x08,
  kSetFeatures = 0x09,
  kGetFeatures = 0x0A,
  kAsyncEvent = 0x0C,
  kFormatNvm = 0x80,
};

enum IoOpcode : u8 {
  kFlush = 0x00,
  kWrite = 0x01,
  kRead = 0x02,
  kWriteZeroes = 0x08,
  kDatasetManagement = 0x09,
};

enum Cns : u8 { kCnsNamespace = 0, kCnsController = 1, kCnsActiveList = 2, kCnsDescriptors = 3 };
enum LogPage : u8 { kLogErrors = 1, kLogSmart = 2, kLogFirmware = 3, kLogChangedNamespaces = 4 };

enum Feature : u8 {
  kFeatureWriteCache = 0x06,
  kFeatureQueues = 0x07,
  kFeatureAsyncEvents = 0x0B,
  kFeatureHostMemory = 0x0D,
  kFeatureHostBehavior = 0x16,
};

// Status code type and status code, without More and Do Not Retry.
enum Status : u16 {
  kSuccess = 0x000,
  kInvalidOpcode = 0x001,
  kInvalidField = 0x002,
  kDataTransferError = 0x004,
  kInternalError = 0x006,
  kAbortRequested = 0x007,
  kInvalidNamespace = 0x00B,
  kCommandSequenceError = 0x00C,
  kPrpOffsetInvalid = 0x013,
  kCommandInterrupted = 0x021,
  kLbaOutOfRange = 0x080,
  kNamespaceNotReady = 0x082,
  kFormatInProgress = 0x084,
  kCqInvalid = 0x100,
  kInvalidQueueId = 0x101,
  kInvalidQueueSize = 0x102,
  kAbortLimitExceeded = 0x103,
  kInvalidVector = 0x108,
  kInvalidLogPage = 0x109,
  kInvalidFormat = 0x10A,
  kInvalidQueueDeletion = 0x10C,
  kWriteFault = 0x280,
  kUnrecoveredRead = 0x281,
};
constexpr u16 kStatusMask = 0x7FF;
constexpr u16 kDoNotRetry = 0x4000;

constexpr u32 kForceUnitAccess = 1U << 30;  // in dword 12
constexpr u32 kDeallocate = 1U << 2;        // in dword 11 of Dataset Management
constexpr u32 kAllNamespaces = 0xFFFFFFFF;

// Byte offsets in the Identify data.
namespace controller {
constexpr size_t kVid = 0, kSn = 4, kMn = 24, kFr = 64, kMdts = 77, kVer = 80, kOaes = 92;
constexpr size_t kRtd3e = 88, kCrdt = 128, kOacs = 256, kFna = 524;
constexpr size_t kAcl = 258, kFrmw = 260, kWctemp = 266, kCctemp = 268, kHmpre = 272, kHmmin = 276;
constexpr size_t kHmminds = 332, kHmmaxd = 336, kSqes = 512, kCqes = 513, kNn = 516, kOncs = 520;
constexpr size_t kVwc = 525, kAwun = 526, kAwupf = 528, kSubnqn = 768;
}  // namespace controller
namespace name_space {
constexpr size_t kNsze = 0, kNcap = 8, kNuse = 16, kNlbaf = 25, kFlbas = 26, kDlfeat = 33;
constexpr size_t kEui64 = 120, kLbaf = 128;
}  // namespace name_space

struct Command {
  u8 opcode = 0;
  u8 flags = 0;
  u16 id = 0;
  u32 nsid = 0;
  u64 reserved = 0;
  u64 metadata = 0;
  u64 prp1 = 0;
  u64 prp2 = 0;
  u32 cdw10 = 0;
  u32 cdw11 = 0;
  u32 cdw12 = 0;
  u32 cdw13 = 0;
  u32 cdw14 = 0;
  u32 cdw15 = 0;

  [[nodiscard]] u64 first_lba() const { return u64{cdw11} << 32 | cdw10; }
  [[nodiscard]] u64 lba_count() const { return u64{cdw12 & 0xFFFF} + 1; }
  [[nodiscard]] bool sends_data() const { return (opcode & 1) != 0; }
  [[nodiscard]] bool receives_data() const { return (opcode & 2) != 0; }
};
static_assert(sizeof(Command) == 64);

struct Completion {
  u32 result = 0;
  u32 reserved = 0;
  u16 sq_head = 0;
  u16 sq_id = 0;
  u16 id = 0;
  u16 status_and_phase = 0;
};
static_assert(sizeof(Completion) == 16);

struct DatasetRange {
  u32 attributes = 0;
  u32 count = 0;
  u64 first = 0;
};
static_assert(sizeof(DatasetRange) == 16);

}  // namespace ds::nvme
