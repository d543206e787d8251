// Parses a generated XML document with Expat, in pieces and with namespaces. Argument: rounds.
#include "driver.h"
#include "expat.h"

static char document[1 << 20];

static void on_start(void *unused, const char *name, const char **attributes) {
  for (mix(strlen(name)); *attributes; attributes++) mix(**attributes);
}

static void on_text(void *unused, const char *text, int length) { mix_bytes(text, length); }

int main(int argc, char **argv) {
  CHECK(argc == 2);
  int size = sprintf(document, "<!DOCTYPE feed [<!ENTITY shop 'The corner shop'>]><feed xmlns='urn:feed' xmlns:p='urn:price'>");
  while (size < sizeof document - 1000) {
    unsigned id = random_below(1000000), kind = random_below(40);
    size += sprintf(document + size, "<item%u id='%u' p:unit=\"c&#233;nt\">\n  <title>No. %x &amp; its caf\xc3\xa9</title>\n", kind, id, id);
    for (int i = random_below(4); i > 0; i--) size += sprintf(document + size, "  <p:offer n='%d'>Sold by &shop; since spring</p:offer>\n", i);
    size += sprintf(document + size, "  %s</item%u>\n", id % 3 ? "<!-- checked -->" : "<![CDATA[ a < b ]]>", kind);
  }
  size += sprintf(document + size, "</feed>");
  for (int round = 0; round < atoi(argv[1]); round++) {
    XML_Parser parser = XML_ParserCreateNS(NULL, '|');
    XML_SetHashSalt(parser, round + 1);
    XML_SetStartElementHandler(parser, on_start);
    XML_SetCharacterDataHandler(parser, on_text);
    for (int at = 0, piece = 8192; at < size; at += piece) {
      int last = size - at <= piece;
      CHECK(XML_Parse(parser, document + at, last ? size - at : piece, last) == XML_STATUS_OK);
    }
    XML_ParserFree(parser);
  }
  return print_checksum();
}
