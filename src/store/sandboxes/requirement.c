#include "store/sandboxes/requirement.h"

#include "store/sandboxes/text.h"

struct mistake {
    struct pattern pattern;
    const char *reason;
    const char *language; /* NULL for any */
};

#define ARCHIVE "Archive files are not allowed; name a package of the registry."

/* These fit the grammars, and yet the installers would take them for files. */
static struct mistake archives[] = {
    {{"\\.(whl|egg|zip|tar|tgz|tbz|txz|tlz|tar\\.(gz|bz2|xz|lz|lzma))($|[][ \t(),<>=!~])"},
     ARCHIVE,
     "python"},
    {{"\\.(tgz|tar|tar.gz)($|[ \t@])"}, ARCHIVE, "javascript"},
};

/* Only to explain a line that is refused anyway. The first that fits wins. */
static struct mistake mistakes[] = {
    {{";.*(python_|sys_platform|platform_|os_name|implementation_|extra)"},
     "Environment markers are not supported: a sandbox is built for one interpreter. Remove the"
     " part from the semicolon on.",
     "python"},
    {{"[;&`$]"}, "Shell characters are not allowed."},
    {{"^-|[ \t]--?[a-z]"}, "Installer flags are not allowed."},
    {{"(^|[ \t@])((git|hg|svn|bzr)[+:]|git@[^/]*:|(github|gitlab|bitbucket|gist):)"},
     "Version control references are not allowed; name a package of the registry."},
    {{"://"}, "URLs are not allowed; name a package of the registry."},
    {{"npm:"}, "Aliases are not allowed; use the package's own name."},
    {{"^[./~]|@[ \t]*([./]|~/)|\\\\|(file|link|workspace):"},
     "Paths are not allowed; name a package of the registry."},
    {{"/"}, "Paths are not allowed; name a package of the registry.", "python"},
    {{"^[^@].*/|.@.*/"},
     "Paths and GitHub shorthand are not allowed; a scoped package starts with @.",
     "javascript"},
    {{"[{}'\"?]|(^|[^|])[|]($|[^|])"}, "Shell characters are not allowed."},
};

static const char *
find_mistake(struct mistake *table, size_t count, const struct language *language, const char *line)
{
    for (size_t i = 0; i < count; i++) {
        if ((!table[i].language || strcmp(table[i].language, language->name) == 0) &&
            text_matches(span_of(line), &table[i].pattern))
            return table[i].reason;
    }
    return NULL;
}

const char *
requirement_normalise(struct buffer *out, const struct language *language, const char *line)
{
    const char *fault = strcmp(language->name, "python") == 0 ? requirement_for_pip(out, line)
                                                              : requirement_for_npm(out, line);
    const char *reason = fault ? find_mistake(mistakes, COUNT_OF(mistakes), language, line) : NULL;

    if (!reason)
        reason = find_mistake(archives, COUNT_OF(archives), language, line);
    return reason ? reason : fault;
}
