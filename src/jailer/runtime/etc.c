/*
 * A jail's /etc and /var: made up, but for a few files that runtimes need and that tell nothing
 * about the host. They are copied, since each mount would make every jail slower to build.
 */

#include "jailer/runtime/runtime.h"

#include "base/file.h"
#include "confine/failure.h"

#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <unistd.h>

#define TEXT(number)  #number
#define DIGITS(macro) TEXT(macro)
#define ID            DIGITS(JAIL_ID)

static const struct {
    const char *path;
    const char *text;
} made_up[] = {
    {"etc/passwd", JAIL_USER ":x:" ID ":" ID "::" JAIL_HOME ":/bin/bash\n"
                             "nobody:x:65534:65534::/nonexistent:/usr/sbin/nologin\n"},
    {"etc/group", JAIL_USER ":x:" ID ":\nnogroup:x:65534:\n"},
    {"etc/hostname", JAIL_USER "\n"},
    {"etc/hosts", "127.0.0.1 localhost " JAIL_USER "\n::1 ip6-localhost\n"},
    {"etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n"},
    {"etc/timezone", "Etc/UTC\n"},
};

static const char *const copied[] = {
    "/etc/alternatives",    "/etc/debian_version",   "/etc/fonts",
    "/etc/ld.so.cache",     "/etc/mime.types",       "/etc/os-release",
    "/etc/protocols",       "/etc/services",         "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf", "/var/cache/fontconfig", NULL,
};

static void
copy_from_host(const char *path)
{
    const char *target = path + 1;

    must(folder_make(AT_FDCWD, dirname(strdupa(target))) &&
             tree_copy(AT_FDCWD, path, AT_FDCWD, target),
         "copy %s", path);
}

static void
copy_matches(const char *const *patterns)
{
    for (; *patterns; patterns++) {
        glob_t matches = {0};

        if (glob(*patterns, GLOB_NOSORT, NULL, &matches) == 0) {
            for (size_t i = 0; i < matches.gl_pathc; i++)
                copy_from_host(matches.gl_pathv[i]);
        }
        globfree(&matches);
    }
}

void
etc_make(const struct language *language)
{
    must(folder_make(AT_FDCWD, "etc") && folder_make(AT_FDCWD, "var/cache/miniapp"), "make /etc");

    for (size_t i = 0; i < COUNT_OF(made_up); i++)
        must(file_create(AT_FDCWD, made_up[i].path, made_up[i].text), "write %s", made_up[i].path);
    must(symlink("/usr/share/zoneinfo/Etc/UTC", "etc/localtime") == 0 &&
             symlink("/tmp", "var/tmp") == 0,
         "make links in /etc and /var");

    copy_matches(copied);
    copy_matches(language->host_files);
}
