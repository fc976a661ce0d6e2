#include "cli/arguments.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

const char general_help[] =
    "Sightline: SQL for cameras and sensor streams.\n"
    "\n"
    "usage: sightline [--db PATH] [-c SQL | -f FILE] [--format FORMAT] [--no-header]\n"
    "       sightline serve [--db PATH] [options]        (see sightline serve --help)\n"
    "       sightline deploy | backup | restore ...      (each has --help)\n"
    "       sightline demo [options]                     (see sightline demo --help)\n"
    "       sightline demo traffic [options]             (see sightline demo traffic --help)\n"
    "       sightline render INPUT -o OUTPUT [options]   (see sightline render --help)\n"
    "\n"
    "  -c SQL           run these statements\n"
    "  -f FILE          run the statements in a file, or in standard input for -\n"
    "                   With neither, read standard input: on a terminal, as a shell.\n"
    "  --db PATH        keep tables and streams in this file (default: in memory)\n"
    "                   If a server holds the file, the statements run there.\n"
    "  --server URL     run them in this server, with the token in SIGHTLINE_TOKEN\n"
    "  --tls-ca FILE    trust the server's certificate if this one signed it\n"
    "  --format FORMAT  table (default), csv, json, jsonl, xml or geojson\n"
    "  --no-header      leave the column names out of table and csv\n"
    "  --spreadsheet    in csv, keep text that starts with = + - @ from reading as a formula\n"
    "  --threads N      use at most N cores (default: all)\n"
    "  -h, --help       show this help\n"
    "  --version        show the version\n"
    "\n"
    "examples:\n"
    "  sightline -c \"SELECT label, count(DISTINCT track_id) FROM 'street.mp4' GROUP BY label\"\n"
    "  tail -f cars.csv | sightline -c \"CREATE SOURCE cars FROM 'stdin';\n"
    "                                   FROM cars WHERE kmh > 80 EMIT CHANGES\"\n";

const char render_help[] =
    "usage: sightline render INPUT -o OUTPUT [options]\n"
    "\n"
    "Write a copy of a video with boxes, labels, ids and trails drawn on it.\n"
    "\n"
    "  -o, --output FILE  a video, or .png or .jpg for the one frame at --from\n"
    "  --from TIME        start here, in seconds or [hours:]minutes:seconds\n"
    "  --to TIME          stop here\n"
    "  --trail TIME       how far back trails reach (default: 2; 0 for none)\n"
    "  --labels A,B       track only these labels\n"
    "  --accuracy MODE    fast (default) or exact\n"
    "  --model PATH       an ONNX detector, or its folder\n"
    "  --label-file FILE  the model's class names, one to a line\n"
    "  --device DEVICE    cpu (default) or cuda\n"
    "  --fps N            replace the time stamps, or play a folder of images\n"
    "  --started-at TIME  when the recording began, such as '2026-01-05 08:00:00'\n"
    "  --threads N        use at most N cores (default: all)\n"
    "  -h, --help         show this help\n";

enum {
    FLAG_POSITIONAL = 1, /* getopt's code for it */
};

enum flag {
    FLAG_DB = 256,
    FLAG_SERVER,
    FLAG_TLS_CA,
    FLAG_FORMAT,
    FLAG_NO_HEADER,
    FLAG_SPREADSHEET,
    FLAG_THREADS,
    FLAG_VERSION,
    FLAG_LABELS,
    FLAG_LABEL_FILE,
    FLAG_STARTED_AT,
    FLAG_SAME_NAME, /* an option of sightline_render */
};

static const struct option general_flags[] = {
    {"db", required_argument, NULL, FLAG_DB},
    {"server", required_argument, NULL, FLAG_SERVER},
    {"tls-ca", required_argument, NULL, FLAG_TLS_CA},
    {"format", required_argument, NULL, FLAG_FORMAT},
    {"no-header", no_argument, NULL, FLAG_NO_HEADER},
    {"spreadsheet", no_argument, NULL, FLAG_SPREADSHEET},
    {"threads", required_argument, NULL, FLAG_THREADS},
    {"version", no_argument, NULL, FLAG_VERSION},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static const struct option render_flags[] = {
    {"output", required_argument, NULL, 'o'},
    {"from", required_argument, NULL, FLAG_SAME_NAME},
    {"to", required_argument, NULL, FLAG_SAME_NAME},
    {"trail", required_argument, NULL, FLAG_SAME_NAME},
    {"labels", required_argument, NULL, FLAG_LABELS},
    {"accuracy", required_argument, NULL, FLAG_SAME_NAME},
    {"model", required_argument, NULL, FLAG_SAME_NAME},
    {"label-file", required_argument, NULL, FLAG_LABEL_FILE},
    {"device", required_argument, NULL, FLAG_SAME_NAME},
    {"fps", required_argument, NULL, FLAG_SAME_NAME},
    {"started-at", required_argument, NULL, FLAG_STARTED_AT},
    {"threads", required_argument, NULL, FLAG_THREADS},
    {"help", no_argument, NULL, 'h'},
    {0},
};

__attribute__((format(printf, 2, 3))) static bool refuse(const struct arguments *arguments,
                                                         const char *format, ...)
{
    char message[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    sightline_redact(message);
    fprintf(stderr, "error: %s\nhint: see sightline %s--help\n", message,
            arguments->action == ACTION_RENDER ? "render " : "");
    return false;
}

static bool set_once(struct arguments *arguments, const char **member, const char *flag,
                     const char *value)
{
    if (*member)
        return refuse(arguments, "%s is given twice", flag);
    *member = value;
    return true;
}

static bool set_threads(struct arguments *arguments, const char *text)
{
    char *end = NULL;
    long threads = strtol(text, &end, 10);
    if (*end || threads < 1 || threads > SIGHTLINE_MAX_THREADS)
        return refuse(arguments, "--threads cannot be '%s': it takes a number from 1 to %d", text,
                      SIGHTLINE_MAX_THREADS);
    arguments->threads = (int)threads;
    return true;
}

static bool set_format(struct arguments *arguments, const char *name)
{
    arguments->style.format = output_format_find(name);
    return arguments->style.format ||
           refuse(arguments, "--format cannot be '%s': it takes %s", name, output_format_names);
}

static bool add_option(struct arguments *arguments, const char *name, const char *value)
{
    if (arguments->option_count == MAX_RENDER_OPTIONS)
        return refuse(arguments, "render takes at most %d options and labels", MAX_RENDER_OPTIONS);
    arguments->options[arguments->option_count++] = (struct sightline_option){name, value};
    return true;
}

static bool add_labels(struct arguments *arguments, char *list)
{
    bool added = true;
    while (added && list) {
        char *label = strsep(&list, ",");
        added = add_option(arguments, "labels", label + strspn(label, " "));
    }
    return added;
}

static bool apply_flag(struct arguments *arguments, int flag, const char *name, char *value)
{
    switch (flag) {
    case 'c':
        return set_once(arguments, &arguments->sql, "-c", value);
    case 'f':
        return set_once(arguments, &arguments->file, "-f", value);
    case 'o':
        return set_once(arguments, &arguments->output, "-o", value);
    case FLAG_DB:
        return set_once(arguments, &arguments->database, "--db", value);
    case FLAG_SERVER:
        return set_once(arguments, &arguments->server, "--server", value);
    case FLAG_TLS_CA:
        return set_once(arguments, &arguments->tls_ca, "--tls-ca", value);
    case FLAG_FORMAT:
        return set_format(arguments, value);
    case FLAG_NO_HEADER:
        arguments->style.no_header = true;
        return true;
    case FLAG_SPREADSHEET:
        arguments->style.spreadsheet = true;
        return true;
    case FLAG_THREADS:
        return set_threads(arguments, value);
    case FLAG_LABELS:
        return add_labels(arguments, value);
    case FLAG_LABEL_FILE:
        return add_option(arguments, "label_file", value);
    case FLAG_STARTED_AT:
        return add_option(arguments, "started_at", value);
    case FLAG_SAME_NAME:
        return add_option(arguments, name, value);
    default:
        if (arguments->action == ACTION_RENDER)
            return set_once(arguments, &arguments->input, "INPUT", value);
        return refuse(arguments, "unexpected argument '%s'; give SQL with -c, or a script with -f",
                      value);
    }
}

static bool check_whole(struct arguments *arguments)
{
    if (arguments->server && arguments->database)
        return refuse(arguments, "--db and --server cannot be used together");
    if (arguments->tls_ca && !arguments->server)
        return refuse(arguments, "--tls-ca needs --server");
    if (arguments->action == ACTION_SQL)
        return !(arguments->sql && arguments->file) ||
               refuse(arguments, "-c and -f cannot be used together");
    if (!arguments->input || !arguments->output)
        return refuse(arguments, "render needs %s", arguments->input ? "-o OUTPUT" : "an INPUT");
    struct sightline_error error;
    return !sightline_check_render_options(arguments->options, arguments->option_count, &error) ||
           refuse(arguments, "%s", error.message);
}

/* getopt accepts any unique prefix, which would make each new flag break someone's script. */
static bool is_abbreviated(const char *word, const char *name)
{
    return strcspn(word, "=") != strlen("--") + strlen(name);
}

bool arguments_parse(int argc, char **argv, struct arguments *arguments)
{
    bool render = argc > 1 && strcmp(argv[1], "render") == 0;
    *arguments = (struct arguments){.action = render ? ACTION_RENDER : ACTION_SQL,
                                    .style.format = &table_format};
    const struct option *flags = render ? render_flags : general_flags;
    optind = render ? 2 : 1;
    for (;;) {
        int index = -1;
        const char *word = argv[optind];
        int flag = getopt_long(argc, argv, render ? "-:o:h" : "-:c:f:h", flags, &index);
        if (flag == -1)
            break;
        if (flag == '?' || (index >= 0 && is_abbreviated(word, flags[index].name)))
            return refuse(arguments, "unknown option '%s'", word);
        if (flag == ':')
            return refuse(arguments, "%s needs a value", word);
        if (flag == 'h' || flag == FLAG_VERSION) {
            enum action help = render ? ACTION_RENDER_HELP : ACTION_HELP;
            arguments->action = flag == 'h' ? help : ACTION_VERSION;
            return true;
        }
        if (!apply_flag(arguments, flag, index >= 0 ? flags[index].name : NULL, optarg))
            return false;
    }
    for (; optind < argc; optind++) /* after -- */
        if (!apply_flag(arguments, FLAG_POSITIONAL, NULL, argv[optind]))
            return false;
    return check_whole(arguments);
}
