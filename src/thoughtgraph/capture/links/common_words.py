"""Words that any programmer, and any model, puts into names without having read them anywhere."""

COMMON_WORDS = frozenset(
    """
    a abs access action active add addr after all and any api app append apply arg args argument
    arguments array as assert async at attr attribute await background base be before begin big
    body bool boolean buf buffer build builder by byte bytes cache call callback called can cancel
    case cast cfg change char check child children class clean cleanup clear click client clone
    close cmd code col column combined command compile component config connect connection console
    const contain contains content contents context copy count create created ctx cur current cwd
    data date datetime db debug decode decoder def default defer del delete deep desc description
    dest dict dir directory do doc document done dst dump duration each effect element else empty
    encode encoder end ends entries entry enum env environ eof equal equals err error errors event
    exception exec execute exist exists exit expect expected ext fail false fatal fd field fields
    file filename filepath files filter final find first flag flags float flush fmt fn fold folder
    for format found from fs full func function get global got handle handler has hash have header
    headers helper home html http id idx if import in indent index info init inner input insert
    instance int integer into invalid io is item items iter join json key keys kind label last left
    len length level limit line lines list listener load local lock log logger look loop lower main
    make map marshal match matches max md message method min mkdir mock mod mode model module msg
    must mut mutex name names new next nil no node non none not now null num number o obj object of
    off offset ok old on once only open opt option options opts or orig original os out output
    param params parent parse parser part parts patch path paths pattern payload pipe plain pointer
    pos post pre prefix prev print printf process prop props ptr push put query raise raises range
    raw re read reader ref regex rel remove render replace repo req request require res reset
    resolve resp response result results return right root row rows run scan scanner select selector
    self send server service set setup should signal size skip sleep slice sort source space split
    sql src start starts stat state status std stderr stdin stdout stop str stream strict string
    strings struct sub success suffix sync target temp test tests text the then throw time timeout
    timestamp tmp to total trim true try type uint unit unix unknown unwrap up update updated upper
    uri url use user usage utc utf uuid val valid validate value values var version wait walk want
    warn warning with work wrap write writer yaml
    """.split()  # noqa: SIM905
)
