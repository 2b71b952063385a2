// Numbers and structures of NVMe 1.4, for both sides of the card.
#pragma once

#include <stdint.h>

typedef struct {
  uint8_t opcode;
  uint8_t flags;
  uint16_t id;
  uint32_t nsid;
  uint32_t rsvd8[4];
  uint64_t prp1, prp2;
  uint32_t cdw10, cdw11, cdw12, cdw13, cdw14, cdw15;
} nvme_command_t;
_Static_assert(sizeof(nvme_command_t) == 64, "a submission entry");

#define NVME_ALL_NAMESPACES 0xFFFFFFFFu
#define NVME_FUA (1u << 30)

enum {
  NVME_REG_CAP = 0x00,
  NVME_REG_CC = 0x14,
  NVME_REG_CSTS = 0x1C,
  NVME_REG_AQA = 0x24,
  NVME_REG_ASQ = 0x28,
  NVME_REG_ACQ = 0x30,
  NVME_REG_DOORBELLS = 0x1000,

  NVME_CC_EN = 1 << 0,
  NVME_CC_CSS_MPS_AMS = 0x3FF << 4,
  NVME_CC_SHN = 3 << 14,
  NVME_CC_SHN_NORMAL = 1 << 14,
  NVME_CC_ENTRY_SIZES = 6 << 16 | 4 << 20,

  NVME_CSTS_RDY = 1 << 0,
  NVME_CSTS_CFS = 1 << 1,
  NVME_CSTS_SHST = 3 << 2,
  NVME_CSTS_SHUTTING_DOWN = 1 << 2,
  NVME_CSTS_SHUT_DOWN = 2 << 2,
};

enum {
  NVME_DELETE_SQ = 0x00,
  NVME_CREATE_SQ = 0x01,
  NVME_GET_LOG_PAGE = 0x02,
  NVME_DELETE_CQ = 0x04,
  NVME_CREATE_CQ = 0x05,
  NVME_IDENTIFY = 0x06,
  NVME_ABORT = 0x08,
  NVME_SET_FEATURES = 0x09,
  NVME_GET_FEATURES = 0x0A,
  NVME_ASYNC_EVENT = 0x0C,
  NVME_FORMAT = 0x80,
};

enum {
  NVME_FLUSH = 0x00,
  NVME_WRITE = 0x01,
  NVME_READ = 0x02,
  NVME_WRITE_ZEROES = 0x08,
  NVME_DSM = 0x09,

  NVME_DSM_DEALLOCATE = 1 << 2,
};

// docs/vendor-commands.md
enum {
  FIRST_VENDOR_OPCODE = 0xC0,
  VENDOR_START = 0xC0,
  VENDOR_FORMAT = 0xC1,
  VENDOR_STATUS = 0xC2,
  VENDOR_LOCK = 0xC4,
  VENDOR_RECOVER = 0xC5,
  VENDOR_COUNTERS = 0xC6,
  VENDOR_CHECKPOINT = 0xC8,
  VENDOR_WRITE_HEADER = 0xC9,
  VENDOR_READ_HEADER = 0xCA,
  VENDOR_DEALLOCATE = 0xCC,
  VENDOR_STORED_RANGES = 0xCE,
  VENDOR_OVERWRITE = 0xD0,
  VENDOR_SYNC = 0xD4,
  VENDOR_CHANGE_KEY = 0xD5,
  VENDOR_EARLIER_RANGES = 0xD6,
  VENDOR_LARGE_SECTORS = 0xD8,
  VENDOR_DROP_KEY = 0xDC,
  VENDOR_CHECK_PATTERN = 0xE1,
  VENDOR_DIAGNOSE = 0xE2,
  VENDOR_GROW = 0xE4,
};
// I/O commands, which the hardware executes; Load and Store only while secure memory is open.
enum { VENDOR_LOAD = 0x80, VENDOR_RESEAL = 0x81, VENDOR_STORE = 0x84 };

enum {
  NVME_CNS_NAMESPACE = 0,
  NVME_CNS_CONTROLLER = 1,
  NVME_CNS_ACTIVE_LIST = 2,
  NVME_CNS_DESCRIPTORS = 3,
  NVME_CNS_COMMAND_SET_CONTROLLER = 6,
};

enum {
  NVME_LOG_ERRORS = 1,
  NVME_LOG_SMART = 2,
  NVME_LOG_FIRMWARE = 3,
  NVME_LOG_CHANGED_NAMESPACES = 4,
  NVME_LOG_EFFECTS = 5,
};

enum {
  NVME_FEATURE_ARBITRATION = 0x01,
  NVME_FEATURE_POWER = 0x02,
  NVME_FEATURE_TEMPERATURE = 0x04,
  NVME_FEATURE_ERROR_RECOVERY = 0x05,
  NVME_FEATURE_WRITE_CACHE = 0x06,
  NVME_FEATURE_QUEUES = 0x07,
  NVME_FEATURE_COALESCING = 0x08,
  NVME_FEATURE_VECTOR = 0x09,
  NVME_FEATURE_ATOMICITY = 0x0A,
  NVME_FEATURE_EVENTS = 0x0B,
  NVME_FEATURE_HMB = 0x0D,
  NVME_FEATURE_HOST_BEHAVIOR = 0x16,
};

// The 15-bit status field of a completion.
typedef enum {
  STATUS_OK = 0,
  STATUS_DNR = 0x4000,
  STATUS_CODE_MASK = 0x7FF,

  STATUS_INVALID_OPCODE = STATUS_DNR | 0x001,
  STATUS_INVALID_FIELD = STATUS_DNR | 0x002,
  STATUS_TRANSFER_ERROR = STATUS_DNR | 0x004,
  STATUS_INTERNAL_ERROR = STATUS_DNR | 0x006,
  STATUS_ABORTED = 0x007,
  STATUS_QUEUE_DELETED = 0x008,
  STATUS_INVALID_NAMESPACE = STATUS_DNR | 0x00B,
  STATUS_SEQUENCE_ERROR = STATUS_DNR | 0x00C,
  STATUS_PRP_OFFSET = STATUS_DNR | 0x013,
  STATUS_OUT_OF_RANGE = STATUS_DNR | 0x080,
  STATUS_NOT_READY = STATUS_DNR | 0x082,
  // Asks for a retry.
  STATUS_INTERRUPTED = 0x082,
  // The same after the delay of CRDT1, only for a host that has enabled Advanced Command Retry.
  STATUS_RETRY_LATER = 1 << 11 | 0x021,

  STATUS_INVALID_CQ = STATUS_DNR | 0x100,
  STATUS_INVALID_QUEUE = STATUS_DNR | 0x101,
  STATUS_INVALID_QUEUE_SIZE = STATUS_DNR | 0x102,
  STATUS_TOO_MANY_EVENTS = STATUS_DNR | 0x105,
  STATUS_INVALID_VECTOR = STATUS_DNR | 0x108,
  STATUS_INVALID_LOG_PAGE = STATUS_DNR | 0x109,
  STATUS_QUEUE_IN_USE = STATUS_DNR | 0x10C,
  STATUS_NOT_SAVEABLE = STATUS_DNR | 0x10D,
  STATUS_NOT_CHANGEABLE = STATUS_DNR | 0x10E,

  STATUS_WRITE_FAULT = STATUS_DNR | 0x280,
  STATUS_READ_ERROR = STATUS_DNR | 0x281,
  STATUS_BLOCK_NOT_AUTHENTIC = STATUS_DNR | 0x2C0,

  // docs/vendor-commands.md
  STATUS_NO_SSD = STATUS_DNR | 0x701,
  STATUS_WRONG_STATE = STATUS_DNR | 0x702,
  STATUS_NO_SUPERBLOCK = STATUS_DNR | 0x703,
  STATUS_ROLLBACK = STATUS_DNR | 0x704,
  STATUS_NEEDS_ANCHOR = STATUS_DNR | 0x705,
  STATUS_SSD_FAILED = STATUS_DNR | 0x706,
  STATUS_TOO_SMALL = STATUS_DNR | 0x707,
  STATUS_NEWER_VERSION = STATUS_DNR | 0x708,
  STATUS_SELF_TEST_FAILED = STATUS_DNR | 0x709,
  STATUS_FORK = STATUS_DNR | 0x70A,
  STATUS_LAB_MISMATCH = STATUS_DNR | 0x70B,
  STATUS_OUT_OF_REACH = STATUS_DNR | 0x70C,
  STATUS_DAMAGE = STATUS_DNR | 0x70D,
  STATUS_TABLE_TOO_SMALL = STATUS_DNR | 0x70E,

  // Not a status: the command keeps its row, and is completed later.
  STATUS_DEFERRED = 0x8000,
} status_t;

typedef struct {
  uint32_t attributes;
  uint32_t length;
  uint64_t start;
} nvme_range_t;

typedef struct {
  uint16_t vid, ssvid;
  char sn[20], mn[40], fr[8];
  uint8_t rab, ieee[3], cmic, mdts;
  uint16_t cntlid;
  uint32_t ver, rtd3r, rtd3e, oaes, ctratt;
  uint8_t rsvd100[11], cntrltype, rsvd112[16];
  uint16_t crdt[3];
  uint8_t rsvd134[122];
  uint16_t oacs;
  uint8_t acl, aerl, frmw, lpa, elpe, npss, avscc, apsta;
  uint16_t wctemp, cctemp, mtfa;
  uint32_t hmpre, hmmin;
  uint8_t rsvd280[52];
  uint32_t hmminds;
  uint16_t hmmaxd;
  uint8_t rsvd338[174], sqes, cqes;
  uint16_t maxcmd;
  uint32_t nn;
  uint16_t oncs, fuses;
  uint8_t fna, vwc;
  uint16_t awun, awupf;
  uint8_t rsvd530[2];
} nvme_controller_t;
_Static_assert(sizeof(nvme_controller_t) == 532, "the start of Identify Controller");

typedef struct {
  uint8_t vsl, wzsl, wusl, dmrl;
  uint32_t dmrsl;
  uint64_t dmsl;
} nvme_limits_t;
_Static_assert(sizeof(nvme_limits_t) == 16,
               "the start of the NVM command set's Identify Controller");

enum { NVME_ONCS_DSM = 1 << 2, NVME_ONCS_WRITE_ZEROES = 1 << 3, NVME_ONCS_SELECT = 1 << 4 };

typedef struct {
  uint64_t nsze, ncap, nuse;
  uint8_t nsfeat, nlbaf, flbas, mc, dpc, dps, nmic, rescap, fpi, dlfeat;
  uint16_t nawun, nawupf, nacwu, nabsn, nabo, nabspf;
  uint8_t rsvd46[53], nsattr, rsvd100[28];
  struct {
    uint16_t ms;
    uint8_t lbads, rp;
  } lbaf[16];
} nvme_namespace_t;
_Static_assert(sizeof(nvme_namespace_t) == 192, "the start of Identify Namespace");

enum { NVME_WARNING_RELIABILITY = 1 << 2, NVME_WARNING_READ_ONLY = 1 << 3 };

typedef struct {
  uint8_t critical_warning, temperature[2], spare, spare_threshold, percent_used;
  uint8_t rsvd6[154];
  uint64_t media_errors[2], error_log_entries[2];
  uint8_t rsvd192[320];
} nvme_smart_t;
_Static_assert(sizeof(nvme_smart_t) == 512, "the SMART log");
