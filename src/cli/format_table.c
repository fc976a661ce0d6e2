/* A table in a box. Rows are held a page at a time to find the widths, so memory stays flat; if a
 * later page needs wider columns, it starts a new box. No value is ever cut short. */
#include "cli/glyphs.h"
#include "cli/output.h"

#include <stdlib.h>
#include <string.h>

enum {
    PAGE_ROWS = 1000,
    MAX_PADDED_WIDTH = 200, /* a longer value sticks out, rather than widening every row */
};

struct cell {
    char *text;
    size_t length, width;
};

struct table {
    size_t *widths;
    struct cell *cells; /* the names, then the page's rows */
    size_t rows;
    bool widened; /* since the box was opened */
    bool open;
};

/* EXPLAIN gives a drawing, in a cell. */
static bool is_plan(const struct output *output)
{
    return output->column_count == 2 &&
           strcmp(sightline_column_name(output->result, 0), "explain_key") == 0 &&
           strcmp(sightline_column_name(output->result, 1), "explain_value") == 0;
}

static bool set_cell(struct table *table, struct cell *row, size_t column, const char *text,
                     size_t length)
{
    struct cell cell = {malloc(length + 1), length, glyphs_write(NULL, text, length)};
    if (!cell.text)
        return false;
    memcpy(cell.text, text, length);
    free(row[column].text);
    row[column] = cell;
    size_t wanted = cell.width < MAX_PADDED_WIDTH ? cell.width : MAX_PADDED_WIDTH;
    if (wanted > table->widths[column]) {
        table->widths[column] = wanted;
        table->widened = true;
    }
    return true;
}

static enum sightline_status begin(struct output *output)
{
    struct table *table = calloc(1, sizeof *table);
    output->state = table;
    if (!table)
        return output_no_memory(output);
    table->widths = calloc(output->column_count, sizeof *table->widths);
    table->cells = calloc(output->column_count * (1 + PAGE_ROWS), sizeof *table->cells);
    bool made = table->widths && table->cells;
    for (size_t i = 0; made && !output->style.no_header && i < output->column_count; i++) {
        const char *name = sightline_column_name(output->result, i);
        made = set_cell(table, table->cells, i, name, strlen(name));
    }
    return made ? SIGHTLINE_OK : output_no_memory(output);
}

static void write_rule(const struct output *output, const char *left, const char *middle,
                       const char *right)
{
    const struct table *table = output->state;
    for (size_t i = 0; i < output->column_count; i++) {
        fputs(i ? middle : left, output->stream);
        for (size_t dash = 0; dash < table->widths[i] + 2; dash++)
            fputs("─", output->stream);
    }
    fprintf(output->stream, "%s\n", right);
}

static void write_cells(const struct output *output, const struct cell *row)
{
    const struct table *table = output->state;
    for (size_t i = 0; i < output->column_count; i++) {
        enum sightline_kind kind = sightline_column_kind(output->result, i);
        bool right = kind == SIGHTLINE_KIND_INTEGER || kind == SIGHTLINE_KIND_NUMBER;
        int padding = row[i].width < table->widths[i] ? (int)(table->widths[i] - row[i].width) : 0;
        fprintf(output->stream, "│ %*s", right ? padding : 0, "");
        glyphs_write(output->stream, row[i].text, row[i].length);
        fprintf(output->stream, "%*s ", right ? 0 : padding, "");
    }
    fputs("│\n", output->stream);
}

static void write_page(struct output *output)
{
    struct table *table = output->state;
    if (!table->open || table->widened) {
        write_rule(output, "┌", "┬", "┐");
        if (!output->style.no_header) {
            write_cells(output, table->cells);
            write_rule(output, "├", "┼", "┤");
        }
    }
    table->open = true;
    table->widened = false;
    for (size_t row = 1; row <= table->rows; row++)
        write_cells(output, table->cells + row * output->column_count);
    table->rows = 0;
}

static enum sightline_status add_row(struct output *output)
{
    struct table *table = output->state;
    struct cell *row = table->cells + (1 + table->rows) * output->column_count;
    for (size_t i = 0; i < output->column_count; i++) {
        const char *text = NULL;
        size_t length = 0;
        if (sightline_get_text(output->result, i, &text, &length, output->error))
            return output->error->status;
        if (is_plan(output))
            fputs(i == 1 && text ? text : "", output->stream);
        else if (!set_cell(table, row, i, text ? text : "NULL", text ? length : strlen("NULL")))
            return output_no_memory(output);
    }
    if (!is_plan(output) && ++table->rows == PAGE_ROWS)
        write_page(output);
    return SIGHTLINE_OK;
}

static void flush(struct output *output)
{
    const struct table *table = output->state;
    if (table->rows > 0)
        write_page(output);
}

static void end(struct output *output)
{
    if (is_plan(output) || (output->style.no_header && output->rows_written == 0))
        return;
    write_page(output);
    write_rule(output, "└", "┴", "┘");
}

static void release(struct output *output)
{
    struct table *table = output->state;
    if (!table)
        return;
    for (size_t i = 0; table->cells && i < output->column_count * (1 + PAGE_ROWS); i++)
        free(table->cells[i].text);
    free(table->cells);
    free(table->widths);
    free(table);
}

const struct output_format table_format = {.name = "table",
                                           .begin = begin,
                                           .row = add_row,
                                           .flush = flush,
                                           .end = end,
                                           .release = release};
