#include "confine/proc.h"

#include "base/file.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define STAT_UTIME  14
#define STAT_CSTIME 17

static const char *
next_process(DIR *folder)
{
    for (struct dirent *entry; (entry = folder_next(folder));) {
        if (isdigit((unsigned char)entry->d_name[0]))
            return entry->d_name;
    }
    return NULL;
}

static bool
read_of(DIR *folder, const char *process, const char *file, char *text, size_t size)
{
    char path[64];

    snprintf(path, sizeof path, "%.16s/%s", process, file);
    return file_read(dirfd(folder), path, text, size);
}

static uint64_t
bytes_after(const char *text, const char *key)
{
    const char *found = strstr(text, key);

    return found ? strtoull(found + strlen(key), NULL, 10) * 1024 : 0;
}

/* Its own time and that of the children that it has waited for. */
static uint64_t
cpu_ticks(DIR *folder, const char *process)
{
    char text[1024];
    uint64_t ticks = 0;

    /* The second field is the name, which a guest chooses. */
    const char *at =
        read_of(folder, process, "stat", text, sizeof text) ? strrchr(text, ')') : NULL;

    for (int field = 3; at && field <= STAT_CSTIME && (at = strchr(at + 1, ' ')); field++) {
        if (field >= STAT_UTIME)
            ticks += strtoull(at, NULL, 10);
    }
    return ticks;
}

static uint64_t
status_memory(DIR *folder, const char *process)
{
    char text[4096];

    if (!read_of(folder, process, "status", text, sizeof text))
        return 0;
    return bytes_after(text, "\nRssAnon:") + bytes_after(text, "\nRssShmem:") +
           bytes_after(text, "\nVmSwap:") + bytes_after(text, "\nVmPTE:");
}

/* A main thread that has exited shows no memory, while the other threads go on using it. */
static uint64_t
resident_memory(DIR *folder, const char *process)
{
    uint64_t memory = status_memory(folder, process);
    char path[32];

    if (memory > 0)
        return memory;

    snprintf(path, sizeof path, "%.16s/task", process);
    AUTO_DIR DIR *threads = folder_open(dirfd(folder), path);

    for (const char *thread; threads && memory == 0 && (thread = next_process(threads));)
        memory = status_memory(threads, thread);
    return memory;
}

bool
proc_usage(int proc, struct usage *usage)
{
    AUTO_DIR DIR *folder = folder_open(proc, ".");
    uint64_t ticks = 0;

    *usage = (struct usage){0};
    if (!folder)
        return false;

    for (const char *process; (process = next_process(folder));) {
        ticks += cpu_ticks(folder, process);
        usage->memory += resident_memory(folder, process);
    }
    usage->cpu_ns = ticks * (1000000000 / (uint64_t)sysconf(_SC_CLK_TCK));
    usage->peak_memory = usage->memory;
    return true;
}

uint64_t
proc_exact_memory(int proc)
{
    AUTO_DIR DIR *folder = folder_open(proc, ".");
    uint64_t memory = 0;
    char text[2048];

    if (!folder)
        return UINT64_MAX;

    for (const char *process; (process = next_process(folder));) {
        /* A process that refuses to be inspected counts in full. */
        if (read_of(folder, process, "smaps_rollup", text, sizeof text) && text[0])
            memory += bytes_after(text, "\nPss_Anon:") + bytes_after(text, "\nPss_Shmem:") +
                      bytes_after(text, "\nSwapPss:");
        else
            memory += resident_memory(folder, process);
    }
    return memory;
}
