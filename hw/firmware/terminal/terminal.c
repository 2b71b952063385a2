#include "terminal/terminal.h"

#include "hal/background.h"
#include "hal/console.h"
#include "hal/diagnostics.h"
#include "terminal/commands.h"

// A line of an answer, with room to spare for the card's own messages.
enum { ROOM_FOR_A_LINE = 160 };
enum { CONTROL_C = 3, BACKSPACE = 8, CONTROL_U = 21, DELETE = 127 };

static struct {
  char text[49];
  uint32_t length;
  const char* fault;
  bool after_return;
} line;

static struct {
  answer_t print;
  uint32_t next;
} answer;

static void prompt(void) {
  line.length = 0;
  line.fault = NULL;
  console_print("dshield> ");
}

static void end_line(void) {
  console_print("\n");
  line.text[line.length] = '\0';
  answer.next = 0;
  answer.print = line.fault ? command_fail(line.fault) : command_start(line.text);
  if (!answer.print) prompt();
}

static void take(char typed) {
  bool was_after_return = line.after_return;
  line.after_return = typed == '\r';
  if (typed == '\r' || typed == '\n') {
    if (typed == '\r' || !was_after_return) end_line();
  } else if (typed == CONTROL_C || typed == CONTROL_U) {
    console_print("\n");
    prompt();
  } else if (typed == BACKSPACE || typed == DELETE) {
    if (line.length == 0) return;
    line.length--;
    console_print("\b \b");
  } else if (typed != '\t' && (typed < ' ' || typed > '~')) {
    line.fault = "the line has a byte that is no text; is the port at 115200 baud?";
  } else if (line.length == sizeof line.text - 1) {
    line.fault = "the line is longer than 48 characters";
  } else {
    char echo[] = {typed == '\t' ? ' ' : typed, '\0'};
    line.text[line.length++] = typed >= 'A' && typed <= 'Z' ? (char)(typed - 'A' + 'a') : echo[0];
    console_print(echo);
  }
}

// What is left of lines with a gap in them could be another command, so all that waits is dropped.
static void drop_input(void) {
  while (DIAG(typed) & DIAG_MASK(TYPED__VALID)) DIAG(typed) = DIAG_MASK(TYPED__NEXT);
  DIAG(overrun) = DIAG_MASK(OVERRUN__VALUE);
  line.fault = "typed faster than the card answers; some was lost";
}

void terminal_run(void) {
  clear_events(EVENT(TYPED));
  while (answer.print || (DIAG(typed) & DIAG_MASK(TYPED__VALID))) {
    if (console_room() < ROOM_FOR_A_LINE) {
      background_run_by(after(MILLISECONDS(1)));
      return;
    }
    if (answer.print) {
      if (answer.print(answer.next++)) continue;
      answer.print = NULL;
      prompt();
    } else if (DIAG(overrun)) {
      drop_input();
    } else {
      char typed = (char)(DIAG(typed) & DIAG_MASK(TYPED__DATA));
      DIAG(typed) = DIAG_MASK(TYPED__NEXT);
      take(typed);
    }
  }
}
