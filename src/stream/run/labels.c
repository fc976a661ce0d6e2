#include "stream/run/labels.h"

#include "sql/concepts/label_questions.h"
#include "sql/models/models.h"
#include "stream/run/lineage.h"
#include "vision/scan/label_cache.h"

#include <stdlib.h>
#include <string.h>

static bool add_option(struct option_list *options, const char *name, const char *value)
{
    return text_list_add(&options->values, value) && text_list_add(&options->names, name);
}

static enum status pin_labels(struct site *site, struct option_list *options, struct error *error)
{
    struct text_list labels = {0};
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < options->names.count; i++)
        if (strcmp(options->names.items[i], "labels") == 0 &&
            !text_list_add(&labels, options->values.items[i]))
            status = error_no_memory(error);
    size_t given = labels.count;
    if (!status)
        status = labels_add_members(site, &labels, error);
    for (size_t i = given; !status && i < labels.count; i++)
        if (!add_option(options, "labels", labels.items[i]))
            status = error_no_memory(error);
    text_list_free(&labels);
    return status;
}

enum status source_pin_model(struct site *site, struct option_list *options, struct error *error)
{
    char *label_file = NULL;
    bool has_label_file = option_list_get(options, "label_file") != NULL;
    enum status status = STATUS_OK;
    for (size_t i = 0; !status && i < options->names.count; i++)
        if (strcmp(options->names.items[i], "model") == 0)
            status = model_resolve(site, MODEL_DETECTOR, &options->values.items[i],
                                   has_label_file ? NULL : &label_file, error);
    if (!status && label_file && !add_option(options, "label_file", label_file))
        status = error_no_memory(error);
    free(label_file);
    return status ? status : pin_labels(site, options, error);
}

/* Only a video source has companions. */
static bool is_video(const struct streams *streams, const struct definition *source)
{
    for (size_t i = 0; i < streams->relation_count; i++)
        if (streams->relations[i]->definition.kind == OBJECT_SOURCE &&
            streams->relations[i]->definition.parent == source->id)
            return true;
    return false;
}

static bool relabels(const struct definition *view)
{
    struct tokens tokens = {0};
    struct error ignored;
    bool does = view->kind == OBJECT_VIEW && view->text &&
                !tokens_read(view->text, strlen(view->text), &tokens, &ignored) &&
                makes_own_labels(&tokens);
    tokens_free(&tokens);
    return does;
}

/* Adds the model and the label file of each video source that the tokens lead to, "" for none.
 * False if labels may come from elsewhere too. */
static bool find_models(const struct streams *streams, const struct tokens *tokens,
                        struct option_list *models)
{
    bool *marks = lineage_start(streams, NULL);
    bool is_sure = marks != NULL;
    for (size_t i = 0; marks && i < streams->relation_count; i++)
        for (size_t k = 0; k < tokens->count && !marks[i]; k++)
            marks[i] = token_names(tokens, k, streams->relations[i]->definition.name);
    if (marks)
        lineage_mark_inputs(streams, marks);
    for (size_t i = 0; is_sure && i < streams->relation_count; i++) {
        const struct definition *definition = &streams->relations[i]->definition;
        const char *model = option_list_get(&definition->options, "model");
        const char *label_file = option_list_get(&definition->options, "label_file");
        if (marks[i] && is_video(streams, definition))
            is_sure = text_list_add(&models->names, model ? model : "") &&
                      text_list_add(&models->values, label_file ? label_file : "");
        else if (marks[i] && definition->kind == OBJECT_SOURCE && !definition->parent)
            is_sure = db_schema_find(&streams->relations[i]->schema, "label") < 0;
        else if (marks[i])
            is_sure = !relabels(definition);
    }
    free(marks);
    return is_sure;
}

static bool find_labels(const struct option_list *models, struct text_list *labels)
{
    bool found = models->names.count > 0;
    for (size_t i = 0; found && i < models->names.count; i++) {
        const char *model = models->names.items[i];
        const char *label_file = models->values.items[i];
        struct text_list own = {0};
        struct error ignored;
        found = !label_cache_find(*model ? model : NULL, *label_file ? label_file : NULL, &own,
                                  &ignored);
        for (size_t k = 0; found && k < own.count; k++)
            found = (i > 0 && text_list_contains(labels, own.items[k])) ||
                    text_list_add(labels, own.items[k]);
        text_list_free(&own);
    }
    return found;
}

void warn_of_missing_labels(const struct request *request)
{
    struct runtime *runtime = request->runtime;
    const struct option_list *options = &request->command->options;
    if (!runtime->streams)
        return;
    struct label_questions questions = {0};
    struct option_list models = {0};
    struct text_list labels = {0};
    struct text_list told = {0};
    label_questions_read(&questions, request->tokens);
    for (size_t i = 0; i < options->names.count; i++)
        if (strcmp(options->names.items[i], "labels") == 0)
            label_questions_add(&questions, QUESTION_IS_A, options->values.items[i]);
    bool is_sure = label_questions_any(&questions) && runtime_try_turn(runtime);
    if (is_sure) {
        runtime_lock(runtime);
        is_sure = find_models(runtime->streams, request->tokens, &models);
        runtime_unlock(runtime);
        session_end_turn(runtime->session);
    }
    if (is_sure && find_labels(&models, &labels))
        label_questions_check(&questions, runtime->session->site, &labels, &told,
                              &runtime->session->monitor);
    label_questions_free(&questions);
    text_list_free(&models.names);
    text_list_free(&models.values);
    text_list_free(&labels);
    text_list_free(&told);
}
