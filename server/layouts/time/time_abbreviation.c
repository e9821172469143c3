/* What is known of the words that stand for zones. Any thread. */

#include "server/layouts/time/time_zone.h"

#define SEVERAL INT16_MIN

/* Those of today's tzdata, and some that Java or German systems write. */
static const struct abbreviation {
    char letters[5];
    int16_t offset_minutes;
} abbreviations[] = {
    {"UTC", 0},     {"GMT", 0},       {"CET", 60},   {"CEST", 120},    {"EST", -300},  {"EDT", -240},
    {"PST", -480},  {"PDT", -420},    {"MST", -420}, {"MDT", -360},    {"CDT", -300},  {"CST", SEVERAL},
    {"BST", 60},    {"IST", SEVERAL}, {"EET", 120},  {"EEST", 180},    {"WET", 0},     {"WEST", 60},
    {"MET", 60},    {"MEST", 120},    {"MSK", 180},  {"MSD", 240},     {"JST", 540},   {"KST", 540},
    {"HKT", 480},   {"SGT", 480},     {"PKT", 300},  {"IDT", 180},     {"ICT", 420},   {"WIB", 420},
    {"WITA", 480},  {"WIT", 540},     {"AEST", 600}, {"AEDT", 660},    {"ACST", 570},  {"ACDT", 630},
    {"AWST", 480},  {"NZST", 720},    {"NZDT", 780}, {"AKST", -540},   {"AKDT", -480}, {"HST", -600},
    {"HDT", -540},  {"ADT", -180},    {"NST", -210}, {"AST", SEVERAL}, {"NDT", -150},  {"BRT", -180},
    {"BRST", -120}, {"SAST", 120},    {"WAT", 60},   {"CAT", 120},     {"EAT", 180},   {"SST", SEVERAL},
    {"ChST", 600},  {"TRT", 180},     {"PHT", 480},  {"MYT", 480},     {"NPT", 345},   {"IRST", 210},
    {"IRDT", 270},  {"CLST", -180},   {"UYT", -180}, {"UZT", 300},     {"MEZ", 60},    {"MESZ", 120}};

static const struct abbreviation *find_abbreviation(struct bytes word)
{
    char letters[4] = {0};
    if (word.size == 0 || word.size > sizeof letters)
        return NULL;
    memcpy(letters, word.data, word.size);
    for (size_t i = 0; i < LENGTH_OF(abbreviations); i++) {
        if (memcmp(abbreviations[i].letters, letters, sizeof letters) == 0)
            return &abbreviations[i];
    }
    return NULL;
}

bool time_is_known_abbreviation(struct bytes word)
{
    return find_abbreviation(word) != NULL;
}

/* `list` has a space before and after each of its words. */
static bool is_listed(struct bytes word, const char *list)
{
    char spaced[16] = " ";
    if (word.size + 3 > sizeof spaced)
        return false;
    memcpy(spaced + 1, word.data, word.size);
    spaced[word.size + 1] = ' ';
    return strstr(list, spaced) != NULL;
}

/* Only what ends in T can be taken for an abbreviation that is not in the table. */
bool time_is_common_word(struct bytes word)
{
    return is_listed(
        word, " GET POST PUT CRIT CRT ALERT ALT AUDIT FAULT FAT FLT NOT ABORT ACCT AGENT ASSET BOOT BOT"
              " CART CAT CERT CHAT CLNT COUNT DEBIT DICT DIST DNAT DOT EAST EAT EDIT EVENT EVT EXIT EXT"
              " FAST FIRST FRONT GIT GRANT HALT HINT HIT HOST HOT INIT INPUT INST INT IOT JIT JWT LAST LEFT"
              " LIMIT LIST MET MGMT MGT MOUNT MQTT NAT NET NEXT OUT PART PORT PRINT QUIT RAFT RCPT RESET REST"
              " RET RIGHT ROOT RPT RST SENT SET SIT SLOT SMART SNAT SNORT SORT START STAT STMT TEST TEXT TST"
              " TXT UART UAT UNIT VAULT WAIT WEST WET WIT ");
}

bool time_is_zone_area(struct bytes word)
{
    return is_listed(
        word, " Africa America Antarctica Arctic Asia Atlantic Australia Brazil Canada Chile Etc Europe"
              " Indian Mexico Pacific US ");
}

bool time_is_short_zone_name(struct bytes word)
{
    return is_listed(
        word, " CST6CDT Cuba EST5EDT Egypt Eire GB GB-Eire Greenwich Hongkong Iceland Iran Israel Jamaica"
              " Japan Kwajalein Libya MST7MDT NZ NZ-CHAT Navajo PRC PST8PDT Poland Portugal ROC ROK"
              " Singapore Turkey UCT Universal W-SU Zulu ");
}

bool time_is_kind_of_time(struct bytes word)
{
    return is_listed(word,
                     " Standard Daylight Summer European Universal Mean Eastern Central Mountain Pacific ");
}

bool time_abbreviation_offset(struct bytes word, const struct zone *zone, int64_t clock_s, int32_t *offset_s)
{
    if (zone_find_abbreviation(zone, word, clock_s, offset_s))
        return true;
    const struct abbreviation *known = find_abbreviation(word);
    if (!known || known->offset_minutes == SEVERAL)
        return false;
    *offset_s = known->offset_minutes * 60;
    return true;
}
