/* One-shot, each field becomes one list of all rows, the function gives the records, and the
 * columns are taken from the lists by the records' row numbers. A view's planner replaces just that
 * part, the CTE sightline_found, with a node that gives the same columns. */
#include "sql/collation.h"
#include "sql/machine/spec.h"

#include <stdlib.h>

struct machine_call {
    struct draft *draft;
    const char *rows, *carried, *checks, *keys, *settings;
    const char *only_key; /* NULL if there are several, or none */
    size_t setting_count;
    json_t *whole, *spec;
    const char *fields[MACHINE_MAX_FIELDS];
    const char *plain_fields[MACHINE_MAX_FIELDS];
    size_t field_count;
    struct slot_column columns[MACHINE_MAX_COLUMNS];
    struct slot_column operands[MACHINE_MAX_COLUMNS];
    size_t column_count, operand_count, first_operand;
};

static bool has_failed(const struct machine_call *call)
{
    return !call || call->draft->status;
}

static void set(struct machine_call *call, const char *key, json_t *value)
{
    if (json_object_set_new(call->whole, key, value))
        draft_no_memory(call->draft);
}

static void append(struct machine_call *call, const char *key, json_t *value)
{
    if (json_array_append_new(json_object_get(call->whole, key), value))
        draft_no_memory(call->draft);
}

static json_t *plain_string(struct machine_call *call, const char *sql)
{
    return json_string_nocheck(draft_plain(call->draft, sql));
}

struct machine_call *machine_call_begin(struct draft *draft, const char *machine, const char *title,
                                        const char *rows, const char *time)
{
    struct machine_call *call = draft_alloc(draft, 1, sizeof *call);
    if (!call)
        return NULL;
    *call = (struct machine_call){
        .draft = draft, .rows = rows, .carried = "", .checks = "", .keys = "", .settings = ""};
    call->whole = draft_keep(draft, json_pack("{si ss ss s{} s[] s[] s[]}", "version",
                                              MACHINE_SPEC_VERSION, "machine", machine, "title",
                                              title, "spec", "columns", "operands", "conditions"));
    call->spec = json_object_get(call->whole, "spec");
    machine_call_field(call, time);
    return call;
}

json_t *machine_call_spec(struct machine_call *call)
{
    return has_failed(call) ? NULL : call->spec;
}

void machine_call_set_number(struct machine_call *call, const char *name, size_t number)
{
    if (!has_failed(call) &&
        json_object_set_new(call->spec, name, json_integer((json_int_t)number)))
        draft_no_memory(call->draft);
}

static bool is_full(struct machine_call *call, size_t count, size_t most)
{
    struct draft *draft = call->draft;
    if (count < most)
        return false;
    draft_fail(draft, draft->anchor, "compute some of them in a subquery",
               "%s reads or gives more than %zu different values",
               json_string_value(json_object_get(call->whole, "title")), most);
    draft->error->status = draft->status = STATUS_LIMIT;
    return true;
}

size_t machine_call_field(struct machine_call *call, const char *sql)
{
    if (has_failed(call))
        return 0;
    const char *plain = draft_plain(call->draft, sql);
    for (size_t i = 0; i < call->field_count; i++)
        if (strcmp(call->plain_fields[i], plain) == 0)
            return i;
    if (is_full(call, call->field_count, MACHINE_MAX_FIELDS))
        return 0;
    call->fields[call->field_count] = sql;
    call->plain_fields[call->field_count] = plain;
    return call->field_count++;
}

void machine_call_set_field(struct machine_call *call, const char *name, const char *sql)
{
    machine_call_set_number(call, name, machine_call_field(call, sql));
}

size_t machine_call_setting(struct machine_call *call, const char *sql)
{
    if (has_failed(call))
        return 0;
    call->settings = draft_join(
        call->draft, call->settings, ", ",
        draft_format(
            call->draft, /* a length may be written '5 minutes' */
            "CASE WHEN typeof(%s) = 'VARCHAR' AND TRY_CAST((%s)::VARCHAR AS DOUBLE) IS NULL THEN "
            "coalesce(TRY_CAST((%s)::VARCHAR AS INTERVAL)::VARCHAR, (%s)::VARCHAR) ELSE "
            "(%s)::VARCHAR END",
            sql, sql, sql, sql, sql));
    return call->setting_count++;
}

static void require(struct machine_call *call, const char *condition)
{
    call->checks = draft_join(call->draft, call->checks, " AND ", condition);
}

const char *machine_call_sort_term(struct machine_call *call, const char *sql, const char *order)
{
    if (has_failed(call))
        return "";
    struct draft *draft = call->draft;
    require(call,
            draft_format(
                draft, "CASE WHEN " HAS_COLLATION("%s") " THEN error(%s) ELSE true END", sql, sql,
                sql, sql, sql,
                draft_string(draft, draft_format(draft,
                                                 "%s has a collation, by which events cannot be "
                                                 "grouped or ordered; use lower(x) COLLATE \"C\"",
                                                 sql))));
    /* Nor does it take 24 hours for a day. */
    return draft_format(
        draft,
        "CASE WHEN typeof(%s) = 'INTERVAL' THEN "
        "cast_to_type(normalized_interval((%s)::VARCHAR::INTERVAL)::VARCHAR, %s) ELSE %s END, '%s'",
        sql, sql, sql, sql, order);
}

const char *machine_call_sort_key(struct machine_call *call, const char *sql, const char *order)
{
    const char *term = machine_call_sort_term(call, sql, order);
    return has_failed(call) ? "" : draft_format(call->draft, "create_sort_key(%s)", term);
}

void machine_call_key(struct machine_call *call, const char *sql)
{
    const char *term = machine_call_sort_term(call, sql, "ASC NULLS LAST");
    if (has_failed(call))
        return;
    call->only_key = *call->keys ? NULL : sql;
    call->keys = draft_join(call->draft, call->keys, ", ", term);
}

static void set_field(struct machine_call *call, const char *role, const char *sql)
{
    if (!has_failed(call))
        set(call, role, json_integer((json_int_t)machine_call_field(call, sql)));
}

void machine_call_order(struct machine_call *call, const char *sql)
{
    set_field(call, "order", sql);
}

/* A sort key that is NULL where `test` holds of the field `tested`. A view then does not store it.
 */
static void set_spare_field(struct machine_call *call, const char *role, const char *terms,
                            const char *(*test)(struct draft *draft, const char *value),
                            size_t tested)
{
    struct draft *draft = call->draft;
    set_field(call, role,
              draft_format(draft, "CASE WHEN %s THEN NULL ELSE create_sort_key(%s) END",
                           test(draft, call->fields[tested]), terms));
    set(call, draft_format(draft, "no_%s_if", role),
        json_string(test(draft, draft_format(draft, MACHINE_FIELD "%zu", tested))));
}

void machine_call_order_by_time(struct machine_call *call, const char *term)
{
    if (!has_failed(call))
        set_spare_field(call, "order", term, has_exact_ticks, 0);
}

/* For these, equal values have equal bytes. */
static const char *is_plain_key(struct draft *draft, const char *value)
{
    return draft_format(
        draft, "typeof(%s) SIMILAR TO 'U?(TINYINT|SMALLINT|INTEGER|BIGINT)|VARCHAR'", value);
}

static void set_key(struct machine_call *call)
{
    if (call->only_key) {
        set_field(call, "plain_key", call->only_key);
        set_spare_field(call, "key", call->keys, is_plain_key,
                        machine_call_field(call, call->only_key));
    } else if (*call->keys) {
        set_field(call, "key", draft_format(call->draft, "create_sort_key(%s)", call->keys));
    }
}

void machine_call_reach(struct machine_call *call, const char *sql)
{
    set_field(call, "reach", sql);
}

void machine_call_carry(struct machine_call *call, const char *list)
{
    if (!has_failed(call))
        call->carried = draft_join(call->draft, call->carried, ", ", list);
}

void machine_call_check(struct machine_call *call, const char *sql)
{
    if (!has_failed(call))
        require(call, draft_format(call->draft, "typeof(%s) IS NOT NULL", sql));
}

void machine_call_unbounded(struct machine_call *call, size_t token, const char *reason,
                            const char *fix)
{
    if (!has_failed(call) && !json_object_get(call->whole, "unbounded"))
        set(call, "unbounded",
            json_pack("{sI so so}", "place", (json_int_t)call->draft->tokens->items[token].start,
                      "reason", plain_string(call, reason), "fix", plain_string(call, fix)));
}

void machine_call_describe(struct machine_call *call, const char *detail, const char *look_back)
{
    if (detail && !has_failed(call))
        set(call, "detail", plain_string(call, detail));
    if (look_back && !has_failed(call))
        set(call, "look_back", plain_string(call, look_back));
}

static json_t *column_json(struct slot_column column, json_int_t last)
{
    return json_pack("[sIII]", column_kind_name(column.kind), (json_int_t)column.slot,
                     (json_int_t)column.field, last);
}

static size_t find_column(const struct slot_column *columns, size_t first, size_t count,
                          struct slot_column wanted)
{
    while (first < count &&
           (columns[first].kind != wanted.kind || columns[first].slot != wanted.slot ||
            columns[first].field != wanted.field))
        first++;
    return first;
}

const char *machine_call_column(struct machine_call *call, struct slot_column column)
{
    if (has_failed(call))
        return "";
    size_t index = find_column(call->columns, 0, call->column_count, column);
    if (index == call->column_count && !is_full(call, index, MACHINE_MAX_COLUMNS)) {
        call->columns[call->column_count++] = column;
        append(call, "columns",
               column_json(column, column.has_horizon ? (json_int_t)column.horizon : -1));
    }
    return draft_format(call->draft, MACHINE_FOUND "_%zu", index);
}

static size_t count_conditions(const struct machine_call *call)
{
    return json_array_size(json_object_get(call->whole, "conditions"));
}

const char *machine_call_operand(struct machine_call *call, struct slot_column operand)
{
    if (has_failed(call))
        return "";
    size_t index = find_column(call->operands, call->first_operand, call->operand_count, operand);
    if (index == call->operand_count && !is_full(call, index, MACHINE_MAX_COLUMNS)) {
        call->operands[call->operand_count++] = operand;
        append(call, "operands", column_json(operand, (json_int_t)count_conditions(call)));
    }
    return draft_format(call->draft, MACHINE_OPERAND "%zu", index);
}

size_t machine_call_condition(struct machine_call *call, const char *sql)
{
    if (has_failed(call))
        return 0;
    append(call, "conditions", plain_string(call, sql));
    call->first_operand = call->operand_count;
    return count_conditions(call) - 1;
}

static const char *item_sql(struct draft *draft, struct slot_column column, const char *number)
{
    switch (column_item_kind(column.kind)) {
    case COLUMN_FRACTION:
        return draft_format(draft, "sightline_fraction(%s)", number);
    case COLUMN_TIME:
        return draft_format(draft, "sightline_time_like(%s, sightline_sample)", number);
    case COLUMN_VALUE:
        return draft_format(draft, MACHINE_FIELD "%zu[%s]", column.field, number);
    default:
        return number;
    }
}

static const char *column_sql(struct draft *draft, struct slot_column column, const char *number)
{
    if (column.kind == COLUMN_WHOLES)
        return number;
    if (column.kind == COLUMN_VALUES)
        return draft_format(draft, "list_select(" MACHINE_FIELD "%zu, %s)", column.field, number);
    if (!column_is_list(column.kind))
        return item_sql(draft, column, number);
    return draft_format(draft, "list_transform(%s, lambda sightline_item: %s)", number,
                        item_sql(draft, column, "sightline_item"));
}

static const char *found_list(const struct machine_call *call)
{
    struct draft *draft = call->draft;
    const char *list = "";
    size_t counts[2] = {0};
    for (size_t i = 0; i < call->column_count; i++) {
        struct slot_column column = call->columns[i];
        bool is_list = column_is_list(column.kind);
        const char *number = draft_format(draft, "sightline_record.%s[%zu]",
                                          is_list ? "lists" : "slots", ++counts[is_list]);
        list = draft_join(draft, list, ", ",
                          column.kind == COLUMN_CARRIED
                              ? draft_format(draft, "unnest(sightline_carried[%s])", number)
                              : draft_format(draft, "%s AS " MACHINE_FOUND "_%zu",
                                             column_sql(draft, column, number), i));
    }
    return list;
}

static const char *spec_string(struct machine_call *call)
{
    set(call, "fields", json_integer((json_int_t)call->field_count));
    const char *text = arena_adopt(call->draft->arena, json_dumps(call->whole, JSON_COMPACT), free);
    if (!text)
        draft_no_memory(call->draft);
    return draft_string(call->draft, text ? text : "");
}

const char *machine_call_end(struct machine_call *call, const char *finish)
{
    if (has_failed(call))
        return "";
    struct draft *draft = call->draft;
    set_key(call);
    if (call->column_count == 0)
        machine_call_column(call, (struct slot_column){.kind = COLUMN_WHOLE, .slot = UINT16_MAX});
    const char *fields = "";
    const char *lists = "";
    const char *names = "";
    for (size_t i = 0; i < call->field_count; i++) {
        const char *name = draft_format(draft, MACHINE_FIELD "%zu", i);
        fields = draft_join(draft, fields, ", ",
                            draft_format(draft, "(%s) AS %s", call->fields[i], name));
        lists = draft_format(draft, "%slist(%s) AS %s, ", lists, name, name);
        names = draft_join(draft, names, ", ", name);
    }
    const char *carried = *call->carried
                              ? "list(struct_pack(*COLUMNS(lambda sightline_name: NOT starts_with("
                                "sightline_name, '" MACHINE_FIELD "')))) AS sightline_carried, "
                              : "";
    /* Numbering the rows makes DuckDB read them on one thread, so the lists keep their order. */
    return draft_format(
        draft,
        "(WITH " MACHINE_FED " AS NOT MATERIALIZED (SELECT %s FROM %s%s%s), " MACHINE_FOUND
        " AS NOT MATERIALIZED (SELECT %s FROM (SELECT *, unnest(" MACHINE_FUNCTION
        "(%s, [%s]::VARCHAR[], sightline_count, row(%s))) AS sightline_record FROM (SELECT %s%s"
        "any_value(" MACHINE_FIELD "0) AS sightline_sample, max(" MACHINE_FIELD
        "number) AS sightline_count FROM (SELECT *, row_number() OVER () AS " MACHINE_FIELD
        "number FROM " MACHINE_FED ")))) FROM (%s))",
        draft_join(draft, fields, ", ", call->carried), call->rows, *call->checks ? " WHERE " : "",
        call->checks, found_list(call), spec_string(call), call->settings, names, lists, carried,
        finish ? finish : "FROM " MACHINE_FOUND);
}

const char *has_exact_ticks(struct draft *draft, const char *value)
{
    return draft_format(
        draft,
        "typeof(%s) SIMILAR TO 'U?(TINYINT|SMALLINT|INTEGER|BIGINT)|HUGEINT|FLOAT|DOUBLE|"
        "DATE|TIMESTAMP(_S|_MS| WITH TIME ZONE)?|DECIMAL.(1[0-5]|[0-9]),[0-9]+.'",
        value);
}
