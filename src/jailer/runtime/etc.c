/*
 * A jail's /etc and /var: made up, but for a few files that programs need and that tell nothing
 * about the host. They are copied, since each mount would make every jail slower to build.
 */

#include "jailer/runtime/runtime.h"

#include "base/file.h"
#include "confine/failure.h"

#include <fcntl.h>
#include <ftw.h>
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
    {"etc/passwd", "root:x:0:0:root:/root:/usr/sbin/nologin\n" JAIL_USER ":x:" ID ":" ID
                   "::" JAIL_HOME ":/bin/bash\n"
                   "nobody:x:65534:65534::/nonexistent:/usr/sbin/nologin\n"},
    {"etc/group", "root:x:0:\n" JAIL_USER ":x:" ID ":\nnogroup:x:65534:\n"},
    {"etc/hostname", JAIL_USER "\n"},
    {"etc/hosts", "127.0.0.1 localhost " JAIL_USER "\n::1 ip6-localhost\n"},
    {"etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n"},
    {"etc/timezone", "Etc/UTC\n"},
};

/*
 * Patterns, for Debian's layout and for Red Hat's. No two may match one file. A folder that can
 * hold a password or a key, as Java's management/ and /etc/pki/tls/certs do, is never taken whole.
 */
static const char *const copied[] = {
    "/etc/{alternatives,debian_version,ld.so.cache,os-release,protocols,services}",
    "/etc/{locale.alias,magic,magic.mime,mime.types,terminfo}",

    /* Certificate authorities. */
    "/etc/ssl/{cert.pem,certs,openssl.cnf}",
    "/etc/pki/{ca-trust/extracted,java/cacerts}",
    "/etc/pki/tls/{cert.pem,*.cnf,openssl.d,certs/ca-bundle*,certs/ca-certificates.crt}",
    "/etc/pki/tls/certs/????????.[0-9]",
    "/etc/crypto-policies/back-ends",

    /* Text and pictures. */
    "/etc/{fonts,ghostscript,groff,ImageMagick-*,papersize,paperspecs}",
    "/var/{cache/fontconfig,lib/ghostscript}",

    /* Languages. */
    "/etc/{python3*,matplotlibrc,fpc*.cfg,gnucobol,mono/config}",
    "/etc/{java-*,java/*/*/conf,java/*/*/lib}/{*.cfg,*.properties,security}",
    "/etc/maven/{m2.conf,logging}",

    /* PHP's extensions that only compute. The settings of others can hold a password. */
    "/etc/php{.d/*-,/*/cli/conf.d/*-,/*/mods-available/}{bcmath,calendar,ctype,fileinfo,gmp}.ini",
    "/etc/php{.d/*-,/*/cli/conf.d/*-,/*/mods-available/}{iconv,intl,mbstring,posix,tokenizer}.ini",
    "/etc/php{.d/*-,/*/cli/conf.d/*-,/*/mods-available/}{dom,simplexml,xml}.ini",
};

/* The site's own files there often hold passwords for R's code, so no other language gets them. */
#define R_FOLDER "/etc/R"
#define R_BASICS R_FOLDER "/{Makeconf,Renviron,javaconf,ldpaths,repositories}"

static void
copy_from_host(const char *path)
{
    const char *target = path + 1;

    must(folder_make(AT_FDCWD, dirname(strdupa(target))) &&
             tree_copy(AT_FDCWD, path, AT_FDCWD, target),
         "copy %s", path);
}

/* The helper may read more than that, through its group. */
static int
copy_if_public(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)place;
    if (type == FTW_NS || !(status->st_mode & S_IROTH))
        return type == FTW_D ? FTW_SKIP_SUBTREE : FTW_CONTINUE;

    if (type == FTW_D)
        must(folder_make(AT_FDCWD, path + 1), "copy %s", path);
    else
        copy_from_host(path);
    return FTW_CONTINUE;
}

static void
copy_matches(const char *pattern)
{
    glob_t matches = {0};

    if (glob(pattern, GLOB_NOSORT | GLOB_BRACE, NULL, &matches) == 0) {
        for (size_t i = 0; i < matches.gl_pathc; i++)
            nftw(matches.gl_pathv[i], copy_if_public, 8, FTW_PHYS | FTW_ACTIONRETVAL);
    }
    globfree(&matches);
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

    for (size_t i = 0; i < COUNT_OF(copied); i++)
        copy_matches(copied[i]);

    if (strcmp(language->name, "r") != 0)
        copy_matches(R_BASICS);
    else if (access(R_FOLDER, F_OK) == 0)
        copy_from_host(R_FOLDER);
}
