/* Program mode: R's own top level reads the main file as its console, and ends the process. */

#include "guest/r/runner.h"

#include "guest/stack.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

static FILE *program;
static void (*usual_clean_up)(int save, int exit_code, int runs_last);

/* The parser wants each line to end in a line feed alone, the last one too. */
static int
read_program(const char *prompt, unsigned char *bytes, int size, int history)
{
    char *line = (char *)bytes;

    (void)prompt;
    (void)history;
    if (!fgets(line, size - 1, program))
        return false;

    size_t length = strlen(line);
    if (length >= 2 && strcmp(line + length - 2, "\r\n") == 0)
        memcpy(line + length - 2, "\n", sizeof "\n");
    else if (feof(program))
        memcpy(line + length, "\n", sizeof "\n");
    return true;
}

static void
report_halt(void *unused)
{
    (void)unused;
    call_runner("report_halt", NULL, NULL);
}

/* Only an uncaught error skips .Last(), unless quit() was asked to. */
static void
clean_up(int save, int exit_code, int runs_last)
{
    if (!runs_last && !Rf_asInteger(call_runner("is_quitting", NULL, NULL)))
        R_ToplevelExec(report_halt, NULL);
    usual_clean_up(save, exit_code, runs_last);
}

void
program_mode_run(const char *path)
{
    struct stack stack = stack_enlarge();

    program = fopen(path, "re");
    if (!program)
        err(EXIT_FAILURE, "cannot open %s", path);
    if (stack.size > R_CStackLimit)
        R_CStackLimit = stack.size;

    ptr_R_ReadConsole = read_program;
    usual_clean_up = ptr_R_CleanUp;
    ptr_R_CleanUp = clean_up;
    call_runner("begin_program", NULL, NULL);
    run_Rmainloop();
    abort();
}
