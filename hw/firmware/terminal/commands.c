#include "terminal/commands.h"

#include "base/words.h"
#include "engine/engine.h"
#include "hal/bus.h"
#include "hal/console.h"
#include "hal/link_history.h"
#include "ssd/identity.h"
#include "ssd/pcie.h"
#include "ssd/start_up.h"
#include "terminal/registers.h"

enum { MOST_WORDS = 3 };

static const char* const LINK_NAMES[LINKS] = {"host", "ssd"};

// What the answer that is being printed is about.
static struct {
  link_t link;
  uint32_t first, end;
  const uint8_t* bytes;
} subject;

answer_t command_fail(const char* cause) {
  console_print("error: ");
  console_print(cause);
  console_print("\n");
  return NULL;
}

static uint32_t digit_of(char character) {
  if (character >= '0' && character <= '9') return (uint32_t)character - '0';
  return character >= 'a' && character <= 'f' ? (uint32_t)character - 'a' + 10 : 16;
}

// Decimal, or hexadecimal after 0x. It must be a multiple of 4 below `end`.
static bool parse_offset(const char* word, uint32_t end, uint32_t* offset) {
  uint32_t base = word[0] == '0' && word[1] == 'x' ? 16 : 10;
  if (base == 16) word += 2;
  *offset = 0;
  do {
    if (digit_of(*word) >= base || *offset >= end) return false;
    *offset = *offset * base + digit_of(*word);
  } while (*++word);
  return *offset < end && *offset % 4 == 0;
}

static void print_link(link_t link) {
  const char* name = link == LINK_HOST ? "host" : "SSD";
  uint32_t status = bus_link_status(link == LINK_HOST ? BUS_ENDPOINT : BUS_ROOT_PORT);
  link_change_t last = 0;
  if (status) {
    console_print_link(name, status);
    return;
  }
  history_get(link, history_count(link) - 1, &last);
  console_print(name);
  console_print(" link: down, in ");
  history_print_state(last);
  console_print("\n");
}

static void print_ssd(void) {
  if (ssd_is_up()) {
    console_print("SSD: ");
    console_print_padded(ssd.drive.model, sizeof ssd.drive.model);
    console_print(", ");
    console_print_decimal(ssd.drive.blocks / 256);
    console_print(" MiB\n");
  } else if (ssd_is_starting()) {
    console_print("SSD: starting\n");
  } else {
    ssd_print_failure();
  }
}

static bool print_status(uint32_t line) {
  if (line < LINKS) print_link((link_t)line);
  if (line == LINKS) print_ssd();
  if (line > LINKS) console_print(board_has_dram() ? "DRAM: calibrated\n" : "DRAM: not ready\n");
  return line <= LINKS;
}

static answer_t status(char** words) { return *words[0] ? NULL : print_status; }

static bool print_history(uint32_t line) {
  link_change_t change;
  if (subject.first + line == subject.end) {
    history_print_time(history_now());
    console_print("  now\n");
    return false;
  }
  if (history_get(subject.link, subject.first + line, &change)) {
    history_print_time(change);
    console_print("  ");
    history_print_state(change);
    console_print("\n");
  }
  return true;
}

static answer_t history(char** words) {
  subject.link = same_text(words[0], LINK_NAMES[LINK_HOST]) ? LINK_HOST : LINK_SSD;
  if (!same_text(words[0], LINK_NAMES[subject.link]) || *words[1]) return NULL;
  subject.end = history_count(subject.link);
  subject.first = history_oldest(subject.end);
  return print_history;
}

static bool print_register(uint32_t line) {
  (void)line;
  registers_print(subject.first);
  return false;
}

static answer_t reg(char** words) {
  if (!*words[0]) return registers_print_all;
  bool found = registers_find(words[0], &subject.first) ||
               parse_offset(words[0], REGISTERS_END, &subject.first);
  return found && !*words[1] ? print_register : NULL;
}

static answer_t counters(char** words) { return *words[0] ? NULL : registers_print_counters; }

static bool print_configuration(uint32_t line) {
  (void)line;
  bus_t bus = (bus_t)subject.end;
  console_print("0x");
  console_print_hex(bus_read(bus, subject.first), 8);
  console_print("\n");
  return false;
}

static answer_t pci(char** words) {
  enum { CONFIGURATION_BYTES = 4096, BEHIND_THE_PORT = 1 << 20 };
  if (!parse_offset(words[1], CONFIGURATION_BYTES, &subject.first)) return NULL;
  if (same_text(words[0], "host")) {
    subject.end = BUS_ENDPOINT;
  } else if (same_text(words[0], "port")) {
    subject.end = BUS_PORT_ITSELF;
  } else if (same_text(words[0], "ssd")) {
    subject.end = BUS_ROOT_PORT;
    subject.first += BEHIND_THE_PORT;
  } else {
    return NULL;
  }
  return print_configuration;
}

static bool print_identity(uint32_t line) {
  enum { LINE_BYTES = 16 };
  if (!subject.bytes) {
    command_fail("the SSD has not answered Identify; see `status`");
    return false;
  }
  const uint8_t* bytes = subject.bytes + line * LINE_BYTES;
  char text[LINE_BYTES + 1] = {0};
  console_print_hex(line * LINE_BYTES, 4);
  console_print(":");
  for (size_t i = 0; i < LINE_BYTES; i++) {
    console_print(" ");
    console_print_hex(bytes[i], 2);
    text[i] = bytes[i] >= ' ' && bytes[i] <= '~' ? (char)bytes[i] : '.';
  }
  console_print("  ");
  console_print(text);
  console_print("\n");
  return (line + 1) * LINE_BYTES < subject.end;
}

static answer_t identify(char** words) {
  bool of_namespace = same_text(words[0], "namespace");
  if ((*words[0] && !of_namespace) || *words[1]) return NULL;
  subject.bytes = identity_get(of_namespace ? NVME_CNS_NAMESPACE : NVME_CNS_CONTROLLER);
  subject.end = of_namespace ? KEPT_NAMESPACE_BYTES : KEPT_CONTROLLER_BYTES;
  return print_identity;
}

static bool set_speed(uint32_t line) {
  (void)line;
  // A link that then failed would take the SSD from under the volume.
  if (engine_running()) {
    command_fail("lock the volume first");
    return false;
  }
  pcie_limit_speed(subject.first);
  ssd_try_again();
  console_print("the SSD's link is held to Gen");
  console_print_decimal(subject.first);
  console_print(" until the card is reset\n");
  return false;
}

static answer_t speed(char** words) {
  static const char* const SPEEDS[] = {"gen1", "gen2", "gen3"};
  for (uint32_t i = 0; i < COUNT_OF(SPEEDS) && !*words[1]; i++) {
    subject.first = i + 1;
    if (same_text(words[0], SPEEDS[i])) return set_speed;
  }
  return NULL;
}

// `start` gets two words, which may be empty, and returns NULL if they do not fit `usage`.
static const struct {
  const char *name, *usage, *help;
  answer_t (*start)(char** words);
} COMMANDS[] = {
    {"status", "", "both links, the SSD and the DRAM", status},
    {"history", " host|ssd", "the link's last 64 training states", history},
    {"speed", " gen1|gen2|gen3", "limit the SSD's link, and train it again", speed},
    {"reg", " [NAME|OFFSET]", "a register of BAR 4 below 0x18000, or a list", reg},
    {"counters", "", "those that are not 0", counters},
    {"identify", " [namespace]", "the SSD's Identify data", identify},
    {"pci", " host|port|ssd OFFSET", "a dword of configuration space", pci},
};

static bool print_help(uint32_t line) {
  console_print(COMMANDS[line].name);
  console_print(COMMANDS[line].usage);
  console_print(": ");
  console_print(COMMANDS[line].help);
  console_print("\n");
  return line + 1 < COUNT_OF(COMMANDS);
}

static char* cut_word(char** rest) {
  while (**rest == ' ') ++*rest;
  char* word = *rest;
  while (**rest && **rest != ' ') ++*rest;
  if (**rest) *(*rest)++ = '\0';
  return word;
}

answer_t command_start(char* line) {
  char* words[MOST_WORDS + 1];
  for (size_t i = 0; i < COUNT_OF(words); i++) words[i] = cut_word(&line);
  if (!*words[0]) return NULL;
  if (same_text(words[0], "help") || same_text(words[0], "?")) return print_help;
  for (size_t i = 0; i < COUNT_OF(COMMANDS); i++) {
    if (!same_text(words[0], COMMANDS[i].name)) continue;
    answer_t answer = *words[MOST_WORDS] ? NULL : COMMANDS[i].start(words + 1);
    if (!answer) {
      console_print("error: expected ");
      print_help(i);
    }
    return answer;
  }
  return command_fail("no such command; `help` lists them");
}
