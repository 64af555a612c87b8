/* The keywords for arrays and objects. */

#include "schema/check.h"

static bool
has_rule_among(const struct rules *rules, enum keyword first, enum keyword last)
{
    for (enum keyword keyword = first; keyword <= last; keyword++) {
        if (rules->of[keyword])
            return true;
    }
    return false;
}

bool
check_array(struct check *check, const struct rules *rules, const struct argument *argument)
{
    static const char *const nouns[] = {"item", "items"};
    struct jtext_cursor cursor = jtext_enter(argument->text);
    struct argument element = {.parent = argument};

    if (!has_rule_among(rules, KEYWORD_ITEMS, KEYWORD_UNIQUE_ITEMS))
        return true;

    for (; jtext_next_element(&cursor, &element.text); element.index++) {
        const json_t *prefix = json_array_get(rules->of[KEYWORD_PREFIX_ITEMS], element.index);

        if (!check_value(check, prefix ? prefix : rules->of[KEYWORD_ITEMS], &element))
            return false;
    }

    return check_count(check, argument, element.index, rules->of[KEYWORD_MIN_ITEMS],
                       rules->of[KEYWORD_MAX_ITEMS], nouns) &&
           (!json_is_true(rules->of[KEYWORD_UNIQUE_ITEMS]) || check_unique(check, argument));
}

static bool
check_name(struct check *check, const json_t *schema, struct span key,
           const struct argument *member)
{
    struct argument name = *member;

    name.text = key;
    return !schema || check_trial(check, schema, &name) ||
           check_fail(check, member, "has a name that is not allowed");
}

static bool
check_member(struct check *check, const struct rules *rules, const struct argument *member)
{
    const json_t *own = member_named(rules->of[KEYWORD_PROPERTIES], member->name);
    bool described = own != NULL;
    const char *pattern;
    json_t *schema;

    if (own && !check_value(check, own, member))
        return false;

    json_object_foreach ((json_t *)rules->of[KEYWORD_PATTERN_PROPERTIES], pattern, schema) {
        if (!check_matches(check, member, pattern, member->name))
            continue;
        if (!check_value(check, schema, member))
            return false;
        described = true;
    }

    if (described)
        return true;
    if (json_is_false(rules->of[KEYWORD_ADDITIONAL_PROPERTIES]))
        return check_fail_unknown(check, member);
    return check_value(check, rules->of[KEYWORD_ADDITIONAL_PROPERTIES], member);
}

static bool
check_required(struct check *check, const json_t *names, const struct entries *members,
               const struct argument *object)
{
    for (size_t i = 0; i < json_array_size(names); i++) {
        struct argument member = {.parent = object, .name = span_of_json(json_array_get(names, i))};

        if (!check_spend(check, object, STEP_COST))
            return false;
        if (!entries_have(members, member.name))
            return check_fail(check, &member, "is required");
    }
    return true;
}

bool
check_object(struct check *check, const struct rules *rules, const struct argument *argument)
{
    static const char *const nouns[] = {"member", "members"};
    AUTO_ENTRIES struct entries members = {0};

    if (!has_rule_among(rules, KEYWORD_PROPERTIES, KEYWORD_MAX_PROPERTIES))
        return true;
    if (!entries_load_members(&members, check, argument))
        return false;

    for (size_t i = 0; i < members.count; i++) {
        struct argument member = entries_member(&members, i, argument);
        struct span key = entries_at(&members, i)->key;

        if (!check_name(check, rules->of[KEYWORD_PROPERTY_NAMES], key, &member) ||
            !check_member(check, rules, &member))
            return false;
    }

    return check_required(check, rules->of[KEYWORD_REQUIRED], &members, argument) &&
           check_count(check, argument, members.count, rules->of[KEYWORD_MIN_PROPERTIES],
                       rules->of[KEYWORD_MAX_PROPERTIES], nouns);
}
