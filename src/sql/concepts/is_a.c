#include "sql/concepts/is_a.h"

#include "base/field.h"
#include "db/batch_function.h"
#include "db/rows.h"
#include "sql/concepts/concepts.h"
#include "sql/session.h"

#include <stdlib.h>

enum {
    MEMO_SLOTS = 512,
};

/* A text that this batch has had before. */
struct memo {
    struct db_text text;
    uint32_t meaning;
    /* Of a label: the turn of the last concept that it was held against, and the outcome. */
    uint32_t against;
    bool is_under, is_sure;
};

struct batch {
    const struct taxonomy *taxonomy;
    struct text key, other_key;
    struct memo memos[MEMO_SLOTS];
    struct db_text labels[DB_BATCH_ROWS], concepts[DB_BATCH_ROWS];

    struct db_vector *texts, *values; /* lists of conditions; or NULL */
    struct db_span matched;           /* the list of texts that `places` is for */
    /* For each of the taxonomy's conditions, its place in the lists plus 1; or 0. */
    size_t places[CONCEPT_MAX_CONDITIONS];
};

static inline bool is_same(struct db_text a, struct db_text b)
{
    if (a.length != b.length)
        return false;
    if (a.length > 16)
        return memcmp(a.bytes, b.bytes, a.length) == 0;
    return bytes_tail((struct bytes){a.bytes, a.length}) ==
               bytes_tail((struct bytes){b.bytes, b.length}) &&
           (a.length <= 8 || bytes_word(a.bytes) == bytes_word(b.bytes));
}

static inline struct memo *recall(struct batch *batch, struct db_text text)
{
    uint64_t hash = hash_mix(text.length, bytes_tail((struct bytes){text.bytes, text.length}));
    struct memo *memo = &batch->memos[(hash >> 32) % MEMO_SLOTS];
    if (!memo->text.bytes || !is_same(memo->text, text))
        *memo = (struct memo){
            .text = text,
            .meaning = taxonomy_find(batch->taxonomy, text.bytes, text.length, &batch->key)};
    return memo;
}

static void match_conditions(struct batch *batch, struct db_span texts)
{
    if (texts.first == batch->matched.first && texts.count == batch->matched.count)
        return;
    batch->matched = texts;
    struct db_vector *items = db_vector_items(batch->texts);
    for (size_t i = 0; i < batch->taxonomy->condition_count; i++) {
        const char *sql = batch->taxonomy->conditions[i];
        const struct db_text wanted = {sql, strlen(sql)};
        batch->places[i] = 0;
        for (size_t k = 0; k < texts.count && !batch->places[i]; k++)
            if (!db_vector_is_null(items, texts.first + k) &&
                is_same(db_vector_text(items, texts.first + k), wanted))
                batch->places[i] = k + 1;
    }
}

/* Gives a concept whose condition is needed and was not given, or CONCEPT_NONE. */
static uint32_t judge(struct batch *batch, size_t row, uint32_t label, uint32_t concept,
                      enum truth *truth)
{
    const struct taxonomy *taxonomy = batch->taxonomy;
    struct db_span values = {0};
    if (batch->texts && !db_vector_is_null(batch->texts, row) &&
        !db_vector_is_null(batch->values, row)) {
        match_conditions(batch, db_vector_span(batch->texts, row));
        values = db_vector_span(batch->values, row);
    }
    bool needed[CONCEPT_MAX_CONDITIONS] = {0};
    enum truth conditions[CONCEPT_MAX_CONDITIONS];
    taxonomy_mark_conditions(taxonomy, label, concept, needed);
    for (size_t i = 0; i < taxonomy->condition_count; i++) {
        conditions[i] = TRUTH_FALSE;
        if (!needed[i])
            continue;
        if (batch->places[i] == 0 || batch->places[i] > values.count)
            return taxonomy->conditioned[i];
        struct db_vector *items = db_vector_items(batch->values);
        size_t item = values.first + batch->places[i] - 1;
        if (db_vector_is_null(items, item))
            conditions[i] = TRUTH_NULL;
        else if (db_vector_bool(items, item))
            conditions[i] = TRUTH_TRUE;
    }
    *truth = taxonomy_judge(taxonomy, label, concept, conditions);
    return CONCEPT_NONE;
}

static enum status answer_by_conditions(struct batch *batch, size_t row, uint32_t label,
                                        uint32_t concept, struct db_vector *result,
                                        struct error *error)
{
    enum truth truth = TRUTH_FALSE;
    uint32_t lacking = judge(batch, row, label, concept, &truth);
    if (lacking != CONCEPT_NONE) {
        const char *name = batch->taxonomy->concepts[lacking].name;
        error_format(error, STATUS_INVALID,
                     "the concept %s has a condition, which this call of is_a cannot test", name);
        error_hint(error, "name the concept in quotes, as in is_a(label, 'concept'); and create "
                          "again any view or macro that is older than the condition");
        return STATUS_INVALID;
    }
    db_vector_set_bool(result, row, truth == TRUTH_TRUE);
    if (truth == TRUTH_NULL)
        db_vector_set_null(result, row);
    return STATUS_OK;
}

/* For two names that the taxonomy does not have. */
static bool are_one_name(struct batch *batch, struct db_text one, struct db_text other)
{
    return label_key(one.bytes, one.length, &batch->key) &&
           label_key(other.bytes, other.length, &batch->other_key) &&
           is_same((struct db_text){batch->key.bytes, batch->key.length},
                   (struct db_text){batch->other_key.bytes, batch->other_key.length});
}

static void hold_against(struct batch *batch, struct memo *label, const struct memo *concept)
{
    const struct concept_above *link = NULL;
    if (label->meaning != CONCEPT_NONE && label->meaning != concept->meaning)
        link = taxonomy_link(batch->taxonomy, label->meaning, concept->meaning);
    label->is_sure = !link || link->is_sure;
    label->is_under =
        link ||
        (label->meaning == concept->meaning &&
         (label->meaning != CONCEPT_NONE || are_one_name(batch, label->text, concept->text)));
}

static enum status answer_rows(struct batch *batch, size_t count, struct db_vector *result,
                               struct error *error)
{
    bool *answers = db_vector_data(result);
    struct memo concept = {0};
    uint32_t turn = 0; /* rises with each change of concept */
    for (size_t row = 0; row < count; row++) {
        if (!batch->labels[row].bytes || !batch->concepts[row].bytes) {
            db_vector_set_null(result, row);
            continue;
        }
        if (turn == 0 || !is_same(concept.text, batch->concepts[row])) {
            concept = *recall(batch, batch->concepts[row]);
            turn++;
        }
        struct memo *label = recall(batch, batch->labels[row]);
        if (label->against != turn)
            hold_against(batch, label, &concept);
        label->against = turn;
        answers[row] = label->is_under;
        if (!label->is_sure &&
            answer_by_conditions(batch, row, label->meaning, concept.meaning, result, error))
            return error->status;
    }
    return STATUS_OK;
}

/* `conditions` are the two lists, or two NULLs. NULL when out of memory. */
static struct batch *batch_open(struct site_loan loan, struct db_vector *labels, size_t count,
                                struct db_vector *const *conditions)
{
    struct batch *batch = malloc(sizeof *batch);
    if (!batch)
        return NULL;
    memset(batch, 0, offsetof(struct batch, labels));
    memset(batch->places, 0, sizeof batch->places);
    batch->taxonomy = loan.compiled;
    batch->texts = conditions[0];
    batch->values = conditions[1];
    batch->matched = (struct db_span){0};
    db_vector_texts(labels, count, batch->labels);
    return batch;
}

static enum status batch_close(struct batch *batch, enum status status, struct error *error)
{
    if (!batch || batch->key.failed || batch->other_key.failed)
        status = error_no_memory(error);
    if (batch) {
        text_free(&batch->key);
        text_free(&batch->other_key);
    }
    free(batch);
    return status;
}

static enum status call_is_a(const struct db_batch_function *function,
                             const struct db_scalar *settings, struct db_vector *const *arguments,
                             struct db_span rows, struct db_vector *result, struct error *error)
{
    (void)settings;
    if (rows.count == 0)
        return STATUS_OK;
    const struct concept_host *host = function->context;
    struct site_loan loan = site_borrow(host->site, &concept_kind);
    struct batch *batch = batch_open(loan, arguments[0], rows.count, arguments + 2);
    enum status status = STATUS_OK;
    if (batch) {
        db_vector_texts(arguments[1], rows.count, batch->concepts);
        status = answer_rows(batch, rows.count, result, error);
    }
    site_give_back(loan);
    return batch_close(batch, status, error);
}

/* Gives a concept whose condition was lacking, or CONCEPT_NONE. There is room for all. */
static uint32_t list_concepts(struct batch *batch, size_t row, uint32_t label,
                              struct db_vector *items, struct db_span *span)
{
    const struct concept_node *concepts = batch->taxonomy->concepts;
    uint32_t lacking = CONCEPT_NONE;
    db_vector_set_text(items, span->first + span->count++, concepts[label].name);
    for (size_t i = 0; i < concepts[label].above_count; i++) {
        struct concept_above above = concepts[label].above[i];
        enum truth truth = above.is_sure ? TRUTH_TRUE : TRUTH_NULL;
        uint32_t missed =
            above.is_sure ? CONCEPT_NONE : judge(batch, row, label, above.concept, &truth);
        lacking = missed == CONCEPT_NONE ? lacking : missed;
        if (truth == TRUTH_TRUE)
            db_vector_set_text(items, span->first + span->count++, concepts[above.concept].name);
    }
    return lacking;
}

static enum status list_rows(struct batch *batch, size_t count, struct db_vector *result,
                             uint32_t *lacking, struct error *error)
{
    struct db_span span = {db_vector_item_count(result), 0};
    for (size_t row = 0; row < count; row++) {
        struct db_text text = batch->labels[row];
        uint32_t label = text.bytes ? recall(batch, text)->meaning : CONCEPT_NONE;
        size_t most = label == CONCEPT_NONE ? 1 : 1 + batch->taxonomy->concepts[label].above_count;
        span = (struct db_span){span.first + span.count, 0};
        if (!db_vector_set_item_count(result, span.first + most))
            return error_no_memory(error);
        struct db_vector *items = db_vector_items(result);
        if (label != CONCEPT_NONE) {
            uint32_t missed = list_concepts(batch, row, label, items, &span);
            *lacking = missed == CONCEPT_NONE ? *lacking : missed;
        } else if (text.bytes) {
            char *name = strndup(text.bytes, text.length);
            if (!name)
                return error_no_memory(error);
            label_to_lower_case(name);
            db_vector_set_text(items, span.first + span.count++, name);
            free(name);
        }
        db_vector_set_span(result, row, span);
    }
    return db_vector_set_item_count(result, span.first + span.count) ? STATUS_OK
                                                                     : error_no_memory(error);
}

static enum status call_concepts_of(const struct db_batch_function *function,
                                    const struct db_scalar *settings,
                                    struct db_vector *const *arguments, struct db_span rows,
                                    struct db_vector *result, struct error *error)
{
    (void)settings;
    if (rows.count == 0)
        return STATUS_OK;
    struct concept_host *host = (struct concept_host *)function->context;
    struct site_loan loan = site_borrow(host->site, &concept_kind);
    struct batch *batch = batch_open(loan, arguments[0], rows.count, arguments + 1);
    uint32_t lacking = CONCEPT_NONE;
    enum status status = batch ? list_rows(batch, rows.count, result, &lacking, error) : STATUS_OK;
    if (lacking != CONCEPT_NONE &&
        atomic_exchange(&host->warned_version, loan.version) != loan.version)
        monitor_warn(&((struct session *)db_caller())->monitor, WARNING_NOTICE,
                     "a scene graph leaves out the concept %s, since its view or macro is older "
                     "than that concept's condition; create it again",
                     batch->taxonomy->concepts[lacking].name);
    site_give_back(loan);
    return batch_close(batch, status, error);
}

enum status is_a_register(struct db *db, struct concept_host *host, struct error *error)
{
    static const struct db_field text_item[] = {{.name = "text", .type = DB_TEXT}, {0}};
    static const struct db_field truth_item[] = {{.name = "truth", .type = DB_BOOLEAN}, {0}};
    const struct db_field text = text_item[0];
    const struct db_field texts = {"conditions", DB_LIST, text_item};
    const struct db_field truths = {"values", DB_LIST, truth_item};
    const struct db_batch_function plain = {
        {text, text}, 2, truth_item[0], host, .call = call_is_a};
    const struct db_batch_function judging = {
        {text, text, texts, truths}, 4, truth_item[0], host, .call = call_is_a};
    const struct db_batch_function listing = {
        {text, texts, truths}, 3, texts, host, .call = call_concepts_of};
    enum status status = db_add_batch_functions(db, "is_a", &plain, 1, error);
    if (!status)
        status = db_add_batch_functions(db, "sightline_is_a", &judging, 1, error);
    return status ? status
                  : db_add_batch_functions(db, "sightline_concepts_of", &listing, 1, error);
}
