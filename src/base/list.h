/* A circular list whose nodes lie inside its items. A node of all zeroes is on no list. */

#ifndef MINIAPP_BASE_LIST_H
#define MINIAPP_BASE_LIST_H

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>

struct list {
    struct list *previous;
    struct list *next;
};

#define LIST_INIT(head)                                                                            \
    {                                                                                              \
        &(head), &(head)                                                                           \
    }
#define OWNER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define LIST_FIRST(head, type, member)                                                             \
    (list_empty(head) ? NULL : OWNER_OF((head)->next, type, member))
#define LIST_LAST(head, type, member)                                                              \
    (list_empty(head) ? NULL : OWNER_OF((head)->previous, type, member))

/* The body may remove `item`, and no other. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define LIST_EACH(item, head, type, member)                                                        \
    for (type *item = list_item(head, (head)->next, offsetof(type, member)), *item##_next;         \
         item && (item##_next = list_item(head, item->member.next, offsetof(type, member)), true); \
         item = item##_next)
// NOLINTEND(bugprone-macro-parentheses)

static inline void *
list_item(const struct list *head, struct list *node, size_t offset)
{
    return node == head ? NULL : (char *)node - offset;
}

static inline void
list_init(struct list *head)
{
    head->previous = head->next = head;
}

static inline bool
list_empty(const struct list *head)
{
    return head->next == head;
}

static inline bool
list_holds(const struct list *node)
{
    return node->next != NULL;
}

static inline void
list_remove(struct list *node)
{
    if (!list_holds(node))
        return;
    node->previous->next = node->next;
    node->next->previous = node->previous;
    *node = (struct list){0};
}

/* Moves `node` in front of `place`; in front of the head is the end. */
static inline void
list_append(struct list *place, struct list *node)
{
    list_remove(node);
    assert(list_holds(place) && place->previous);
    *node = (struct list){place->previous, place};
    place->previous->next = node;
    place->previous = node;
}

#endif
