/* More of Debian's libraries, and common kernels, in rounds of a few million instructions.
 *
 * Build: gcc -O2 -static libraries.c -o libraries -lzstd -llzma -lbz2 -lsqlite3 -lpcre2-8 -lexpat -ljpeg -lcrypto -lgmp -lm */
#define PCRE2_CODE_UNIT_WIDTH 8
#define OPENSSL_SUPPRESS_DEPRECATED
#include "harness.h"
#include <bzlib.h>
#include <complex.h>
#include <expat.h>
#include <gmp.h>
#include <jpeglib.h>
#include <lzma.h>
#include <malloc.h>
#include <math.h>
#include <openssl/md5.h>
#include <openssl/sha.h>
#include <pcre2.h>
#include <search.h>
#include <sqlite3.h>
#include <zstd.h>

#define TEXT (1 << 17)
static char text[TEXT + 1], packed[2 * TEXT], unpacked[2 * TEXT];
static size_t packed_size;

/* Freed memory stays with the process, so that no round enters the kernel. */
static void prepare_text(void) {
    mallopt(M_MMAP_THRESHOLD, 1 << 25);
    mallopt(M_TRIM_THRESHOLD, 1 << 30);
    fill_text(text, TEXT);
}

static uint64_t zstd_round(void) {
    static ZSTD_CCtx *context;
    if (!context) context = ZSTD_createCCtx();
    return packed_size = ZSTD_compressCCtx(context, packed, sizeof packed, text, TEXT, 3);
}

static void prepare_unzstd(void) { prepare_text(), zstd_round(); }

static uint64_t unzstd_round(void) {
    static ZSTD_DCtx *context;
    if (!context) context = ZSTD_createDCtx();
    return ZSTD_decompressDCtx(context, unpacked, sizeof unpacked, packed, packed_size);
}

static uint64_t xz_round(void) {
    packed_size = 0;
    lzma_ret result = lzma_easy_buffer_encode(0, LZMA_CHECK_CRC32, 0, (uint8_t *)text, TEXT / 4, (uint8_t *)packed,
                                              &packed_size, sizeof packed);
    return packed_size + result;
}

static void prepare_unxz(void) { prepare_text(), xz_round(); }

static uint64_t unxz_round(void) {
    uint64_t limit = -1;
    size_t read = 0, written = 0;
    lzma_ret result = lzma_stream_buffer_decode(&limit, 0, 0, (uint8_t *)packed, &read, packed_size,
                                                (uint8_t *)unpacked, &written, sizeof unpacked);
    return written + result;
}

static void prepare_bunzip2(void) {
    unsigned size = sizeof packed;
    prepare_text();
    BZ2_bzBuffToBuffCompress(packed, &size, text, TEXT / 4, 1, 0, 0);
    packed_size = size;
}

static uint64_t bunzip2_round(void) {
    unsigned size = sizeof unpacked;
    BZ2_bzBuffToBuffDecompress(unpacked, &size, packed, packed_size, 0, 0);
    return size;
}

static uint64_t sqlite_round(void) {
    static sqlite3 *database;
    if (!database) sqlite3_open(":memory:", &database);
    return sqlite3_exec(database,
                        "create table t(a primary key, b);"
                        "with recursive n(i) as (select 1 union all select i + 1 from n where i < 400)"
                        "  insert into t select i * 7919 % 10007, 'row ' || i from n;"
                        "select count(*), max(b) from t group by a % 16; drop table t",
                        0, 0, 0);
}

static uint64_t pcre_round(void) {
    static pcre2_code *code;
    static pcre2_match_data *match;
    int error;
    size_t at = 0, found = 0;
    if (!code) {
        code = pcre2_compile((PCRE2_SPTR) "\\b(\\w+)e\\s+(?:t|a)\\w*s\\b", PCRE2_ZERO_TERMINATED, 0, &error, &at, 0);
        match = pcre2_match_data_create(4, 0);
    }
    for (at = 0; pcre2_match(code, (PCRE2_SPTR)text, TEXT / 8, at, 0, match, 0) > 0; found++)
        at = pcre2_get_ovector_pointer(match)[1];
    return found;
}

static void prepare_xml(void) {
    prepare_text();
    packed_size = sprintf(packed, "<words>");
    for (char *word = strtok(text, " \n"); packed_size < TEXT / 2; word = strtok(0, " \n"))
        packed_size += sprintf(packed + packed_size, next_random() % 3 ? "%s " : "<%s n='1'>%s</%s>", word, word, word);
    packed_size += sprintf(packed + packed_size, "</words>");
}

static uint64_t xml_round(void) {
    XML_Parser parser = XML_ParserCreate(0);
    XML_SetHashSalt(parser, 1);
    uint64_t status = XML_Parse(parser, packed, packed_size, 1);
    XML_ParserFree(parser);
    return status;
}

#define SIDE 256
static unsigned char image[SIDE][3 * SIDE];

static void prepare_image(void) {
    prepare_text();
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < 3 * SIDE; x++) image[y][x] = x * y / 200 + next_random() % 32;
}

static uint64_t jpeg_round(void) {
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct jpeg = {.err = jpeg_std_error(&errors)};
    unsigned char *out = (unsigned char *)packed;
    unsigned long size = sizeof packed;
    jpeg_create_compress(&jpeg);
    jpeg_mem_dest(&jpeg, &out, &size);
    jpeg.image_width = jpeg.image_height = SIDE, jpeg.input_components = 3, jpeg.in_color_space = JCS_RGB;
    jpeg_set_defaults(&jpeg);
    jpeg_start_compress(&jpeg, TRUE);
    for (int y = 0; y < SIDE; y++) jpeg_write_scanlines(&jpeg, &(JSAMPROW){image[y]}, 1);
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    return size;
}

static uint64_t sha512_round(void) {
    SHA512_CTX context;
    SHA512_Init(&context), SHA512_Update(&context, text, TEXT), SHA512_Final((unsigned char *)packed, &context);
    return packed[0];
}

static uint64_t md5_round(void) {
    MD5_CTX context;
    MD5_Init(&context), MD5_Update(&context, text, TEXT), MD5_Final((unsigned char *)packed, &context);
    return packed[0];
}

static uint64_t power_round(void) {
    mpz_t modulus, number;
    mpz_inits(modulus, number, NULL);
    mpz_ui_pow_ui(modulus, 3, 640);
    mpz_ui_pow_ui(number, 5, 430);
    mpz_powm(number, number, number, modulus);
    uint64_t low = mpz_get_ui(number);
    mpz_clears(modulus, number, NULL);
    return low;
}

static uint64_t print_round(void) {
    double sum = 0;
    for (int i = 0; i < 600; i++) {
        snprintf(packed, 64, "%.12g %d", next_random() % 100000000 / 977.0, i);
        sum += strtod(packed, 0);
    }
    return sum;
}

static uint64_t maths_round(void) {
    double sum = 0;
    for (int i = 0; i < 8000; i++) {
        double x = next_random() % 10000 / 1000.0 + 0.1;
        sum += sin(x) * exp(-x) + log(x);
    }
    return sum;
}

static int compare_keys(const void *a, const void *b) { return (a > b) - (a < b); }
static void keep(void *key) { (void)key; }

static uint64_t tree_round(void) {
    void *root = 0;
    for (int i = 0; i < 5000; i++) tsearch((void *)(next_random() % 100000), &root, compare_keys);
    uint64_t top = *(uint64_t *)root;
    tdestroy(root, keep);
    return top;
}

static uint64_t words_round(void) {
    static struct { const char *word; int count; } table[8192];
    uint64_t most = 0;
    memset(table, 0, sizeof table);
    for (const char *word = text; word < text + TEXT - 16;) {
        size_t length = strcspn(word, " \n"), slot = 5381;
        for (size_t i = 0; i < length; i++) slot = slot * 33 + word[i];
        while (table[slot %= 8192].word && memcmp(table[slot].word, word, length)) slot++;
        table[slot].word = word;
        most += ++table[slot].count;
        word += length + 1;
    }
    return most;
}

#define POINTS 4096
static double complex points[POINTS], roots[POINTS / 2];

static void prepare_roots(void) {
    for (int k = 0; k < POINTS / 2; k++) roots[k] = cexp(-2 * M_PI * I * k / POINTS);
}

static uint64_t fft_round(void) {
    for (int i = 0; i < POINTS; i++) points[i] = i % 7;
    for (int half = POINTS / 2; half > 0; half /= 2)
        for (int first = 0; first < POINTS; first += 2 * half)
            for (int k = 0; k < half; k++) {
                double complex a = points[first + k], b = points[first + k + half];
                points[first + k] = a + b;
                points[first + k + half] = (a - b) * roots[k * (POINTS / 2 / half)];
            }
    return creal(points[0]);
}

#define GRID 320
static double grids[2][GRID][GRID];

static uint64_t stencil_round(void) {
    grids[0][GRID / 2][GRID / 2] = 1e6;
    for (int step = 0; step < 2; step++) {
        double(*from)[GRID] = grids[step], (*to)[GRID] = grids[!step];
        for (int y = 1; y < GRID - 1; y++)
            for (int x = 1; x < GRID - 1; x++)
                to[y][x] = 1 + 0.25 * (from[y - 1][x] + from[y + 1][x] + from[y][x - 1] + from[y][x + 1]);
    }
    return grids[0][5][5];
}

#define VERTICES 40000
static int edges[VERTICES][4];

static void prepare_graph(void) {
    for (int i = 0; i < 4 * VERTICES; i++) edges[i / 4][i % 4] = next_random() % VERTICES;
}

static uint64_t search_round(void) {
    static int depth[VERTICES], queue[VERTICES];
    int end = 1;
    memset(depth, 0, sizeof depth);
    depth[queue[0] = next_random() % VERTICES] = 1;
    for (int next = 0; next < end; next++)
        for (int e = 0; e < 4; e++) {
            int to = edges[queue[next]][e];
            if (!depth[to]) depth[to] = depth[queue[next]] + 1, queue[end++] = to;
        }
    return end;
}

int main(int argc, char **argv) {
    static const Workload all[] = {
        {"zstd", prepare_text, zstd_round},
        {"unzstd", prepare_unzstd, unzstd_round},
        {"xz", prepare_text, xz_round},
        {"unxz", prepare_unxz, unxz_round},
        {"bunzip2", prepare_bunzip2, bunzip2_round},
        {"sqlite", prepare_text, sqlite_round},
        {"pcre", prepare_text, pcre_round},
        {"xml", prepare_xml, xml_round},
        {"jpeg", prepare_image, jpeg_round},
        {"sha512", prepare_text, sha512_round},
        {"md5", prepare_text, md5_round},
        {"power", 0, power_round},
        {"print", 0, print_round},
        {"maths", 0, maths_round},
        {"tree", prepare_text, tree_round},
        {"words", prepare_text, words_round},
        {"fft", prepare_roots, fft_round},
        {"stencil", 0, stencil_round},
        {"search", prepare_graph, search_round},
    };
    return run_workload(all, sizeof all / sizeof *all, argc, argv);
}
