#include "events/moving/crowd.h"

#include "base/array.h"

#include <stdlib.h>

enum {
    MEMBERS_AHEAD = 8,
};

enum saved_flag {
    SAVED_LATEST = 1,
    SAVED_SETTLED = 2,
    SAVED_PENDING = 4,
    SAVED_FLAGS_END = 8,
};

void crowd_free(struct crowd *crowd)
{
    key_map_free(&crowd->keys);
    holding_free(&crowd->heard);
    point_tree_free(&crowd->tree);
    free(crowd->members);
    free(crowd->pending);
}

static bool reserve(struct crowd *crowd, size_t count)
{
    return count <= crowd->capacity ||
           (ARRAY_RESERVE_ZEROED(crowd->members, crowd->capacity, count) &&
            holding_reserve(&crowd->heard, crowd->capacity) &&
            point_tree_reserve(&crowd->tree, crowd->capacity) &&
            ARRAY_RESERVE(crowd->pending, crowd->pending_capacity, crowd->capacity));
}

static bool find_member(struct crowd *crowd, uint32_t row, uint32_t *id)
{
    const struct field *key = crowd->fields.key;
    return key_map_number(&crowd->keys, key, row, key_hash(key, row), id) &&
           reserve(crowd, (size_t)*id + 1);
}

/* All but `where`, which only the last report before a moment needs. */
static struct spot read_spot(const struct crowd *crowd, uint32_t row)
{
    const double most = 1e100;
    const struct crowd_fields *fields = &crowd->fields;
    if (field_is_null(fields->x, row) || field_is_null(fields->y, row))
        return (struct spot){0};
    struct xy at = {field_fraction(fields->x, row), field_fraction(fields->y, row)};
    return (struct spot){.at = at, .is_there = fabs(at.x) < most && fabs(at.y) < most};
}

static void place_in_space(const struct crowd *crowd, struct spot *spot)
{
    spot->where = crowd->fields.is_planar ? (struct xyz){spot->at.x, spot->at.y, 0}
                                          : xyz_of_degrees(spot->at);
}

static void set_latest(struct crowd *crowd, uint32_t id, struct spot spot)
{
    struct member *member = &crowd->members[id];
    member->latest = spot;
    if (!member->is_pending)
        crowd->pending[crowd->pending_count++] = id;
    member->is_pending = true;
}

static void hear(struct crowd *crowd, uint32_t id, struct moment moment)
{
    holding_set(&crowd->heard, id, false, moment, NULL);
    holding_set(&crowd->heard, id, true, moment, NULL);
}

bool crowd_report(struct crowd *crowd, struct event event)
{
    uint32_t id = 0;
    if (!find_member(crowd, event.row, &id))
        return false;
    hear(crowd, id, (struct moment){.tick = event.tick, .row = event.row});
    set_latest(crowd, id, read_spot(crowd, event.row));
    return true;
}

static void settle(struct crowd *crowd, uint32_t id, struct spot spot)
{
    place_in_space(crowd, &spot);
    crowd->members[id].settled = crowd->members[id].latest = spot;
    if (spot.is_there)
        point_tree_put(&crowd->tree, id, spot.where);
}

bool crowd_fix(struct crowd *crowd, struct xy at)
{
    if (!reserve(crowd, 1))
        return false;
    hear(crowd, 0, (struct moment){0});
    settle(crowd, 0, (struct spot){.at = at, .is_there = true});
    return true;
}

int64_t crowd_oldest(const struct crowd *crowd)
{
    const struct holding *heard = &crowd->heard;
    return heard->oldest ? heard->keys[heard->oldest - 1].since.tick : TICK_END;
}

void crowd_expire(struct crowd *crowd, struct time_scale scale, struct length gap, int64_t now)
{
    const struct held *heard = crowd->heard.keys;
    for (uint32_t next = crowd->heard.oldest;
         next && tick_add(scale, heard[next - 1].since.tick, gap, 1) <= now;
         next = heard[next - 1].later)
        set_latest(crowd, next - 1, (struct spot){0});
}

void crowd_dismiss(struct crowd *crowd)
{
    for (uint32_t next = crowd->heard.oldest; next; next = crowd->heard.keys[next - 1].later)
        set_latest(crowd, next - 1, (struct spot){0});
}

void crowd_begin_moment(struct crowd *crowd)
{
    for (size_t i = 0; i < crowd->pending_count; i++) {
        if (i + MEMBERS_AHEAD < crowd->pending_count) {
            __builtin_prefetch(&crowd->members[crowd->pending[i + MEMBERS_AHEAD]].settled);
            __builtin_prefetch(&crowd->members[crowd->pending[i + MEMBERS_AHEAD]].latest.at);
        }
        struct member *member = &crowd->members[crowd->pending[i]];
        const struct spot *settled = &member->settled;
        struct spot *latest = &member->latest;
        member->has_moved =
            settled->is_there != latest->is_there ||
            (latest->is_there && (settled->at.x != latest->at.x || settled->at.y != latest->at.y));
        crowd->moved_count += member->has_moved;
        latest->where = settled->where;
        if (member->has_moved && latest->is_there)
            place_in_space(crowd, latest);
    }
}

void crowd_move(struct crowd *crowd)
{
    point_tree_expect(&crowd->tree, crowd->moved_count);
    for (size_t i = 0; i < crowd->pending_count; i++) {
        uint32_t id = crowd->pending[i];
        const struct member *member = &crowd->members[id];
        if (!member->latest.is_there)
            point_tree_remove(&crowd->tree, id);
        else if (member->has_moved)
            point_tree_put(&crowd->tree, id, member->latest.where);
    }
}

void crowd_end_moment(struct crowd *crowd)
{
    for (size_t i = 0; i < crowd->pending_count; i++) {
        uint32_t id = crowd->pending[i];
        struct member *member = &crowd->members[id];
        member->settled = member->latest;
        member->settled_row = crowd_row(crowd, id);
        member->is_pending = member->has_moved = false;
        if (!member->latest.is_there)
            holding_set(&crowd->heard, id, false, (struct moment){0}, NULL);
    }
    crowd->pending_count = crowd->moved_count = 0;
}

void crowd_save(const struct crowd *crowd, struct saving *saving)
{
    const struct holding *heard = &crowd->heard;
    save_number(saving, (int64_t)heard->count);
    for (uint32_t next = heard->oldest; next; next = heard->keys[next - 1].later) {
        const struct member *member = &crowd->members[next - 1];
        moment_save(heard->keys[next - 1].since, saving);
        save_number(saving, (member->latest.is_there ? SAVED_LATEST : 0) |
                                (member->settled.is_there ? SAVED_SETTLED : 0) |
                                (member->is_pending ? SAVED_PENDING : 0));
        if (member->settled.is_there)
            save_row(saving, member->settled_row);
    }
}

bool crowd_load(struct crowd *crowd, struct loading *loading)
{
    for (size_t left = load_count(loading); left > 0; left--) {
        struct moment moment = moment_load(loading);
        size_t flags = load_index(loading, SAVED_FLAGS_END);
        uint32_t settled_row = flags & SAVED_SETTLED ? load_row(loading) : 0;
        uint32_t id = 0;
        if (loading->failed || !find_member(crowd, moment.row, &id) || crowd->heard.keys[id].holds)
            return false;
        hear(crowd, id, moment);
        crowd->members[id].settled_row = settled_row;
        if (flags & SAVED_SETTLED)
            settle(crowd, id, read_spot(crowd, settled_row));
        if (flags & SAVED_PENDING)
            set_latest(crowd, id,
                       flags & SAVED_LATEST ? read_spot(crowd, moment.row) : (struct spot){0});
    }
    return !loading->failed;
}
