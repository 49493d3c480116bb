"""British spellings and their American ones, by families of whole words.

A family lists its stems and the endings that they take. Nothing is changed by its ending alone, so
"tour", "promise", "acre" and "filled" are safe.
"""

from functools import cache

_PREFIXES = ("un", "re", "dis", "mis", "de", "non", "over", "under", "pre", "semi", "multi")

_OUR = """arb ard arm behavi belab cand clam clang col demean dol enam endeav fav ferv flav glam
    harb hon hum lab neighb od parl ranc rig rum sav savi splend succ tricol tum val vap vig
    watercol"""
_RE = """accout amphitheat calib cent centilit centimet decilit epicent fib goit kilomet lacklust
    lit louv lust meag met micromet millilit millimet mit nanomet nit och philt reconnoit sab
    saltpet scept sepulch somb spect theat"""
_ISE = """accessor acclimat aggrand agon amort anesthet anglic annual anonym antagon apolog appet
    atom author bapt bastard bowdler brutal burglar canal cannibal canon capital caramel carbon
    categor cauter central character circular civil collateral collectiv colon color commercial
    commodit compartmental computer conceptual container contextual criminal critic crystall custom
    decimal democrat demon demoral deodor deput destabil digit digital dramat econom editorial
    empath emphas energ epitom equal eulog evangel exorc extempor external factor familiar fantas
    federal femin fertil fictional final formal fossil fratern galvan general ghetto glamor global
    harmon homogen hospital human hybrid hypnot hypothes ideal idol immobil immortal immun incentiv
    individual industrial initial institutional intellectual internal international ion italic item
    jeopard legal legitim liberal lion liquid local magnet marginal material maxim mechan memor
    memorial mesmer metabol militar miniatur minim mobil modern moistur monet monopol moral motor
    national natural neutral normal operational optim organ ostrac oxid parallel parameter
    particular pasteur patron pedestrian penal personal philosoph plagiar polar politic polymer
    popular pressur priorit privat professional propagand proselyt public pulver quant radical
    random rational real recogn regular revital revolution rhapsod ritual romantic sanit satir
    scandal scrutin secular sensational sensit sentimental serial sermon sexual signal social sodom
    solemn special stabil standard steril stigmat styl subsid summar symbol sympath synchron synthes
    systemat tantal tempor tender terror theor token tranquil tranquill traumat trivial tyrann union
    urban util vandal vapor verbal victim virtual visual vital vocal vulcan vulgar weapon western
    winter woman"""
_YSE = "anal breathal catal dial electrol hydrol paral psychoanal"
_DOUBLE_L = """backpedal barrel bedevil bejewel bevel cancel carol cavil channel chisel counsel
    cruel cudgel dial disembowel dishevel drivel duel enamel equal flannel fuel funnel gambol gravel
    grovel gruel imperil initial jewel label level libel marshal marvel model panel parcel pedal
    pencil pummel quarrel ravel revel rival shovel shrivel signal snivel snorkel spiral squirrel
    stencil swivel tassel total towel trammel travel trial tunnel weasel wool yodel"""
_SINGLE_L = "appal distil enrol enthral fulfil instal instil"

# Stems; then the British and American ways to end them; then what may follow in both (- is
# nothing).
_FAMILIES = (
    (_OUR, "our", "or", "- s ed ing ings er ers ful fully less able ably ite ites itism ist ists "
     "al ally hood hoods ly liness y ies ous ism ant ants some blind"),
    (_RE, "re", "er", "- s ly fold folds piece pieces glass goer goers"),
    (_RE, "r", "er", "ed ing"),
    (_ISE, "is", "iz", "e es ed ing ingly er ers able ably ation ations ational ationally ement"),
    (_YSE, "ys", "yz", "e es ed ing er ers"),
    (_DOUBLE_L, "l", "", "ed ing ings er ers or ors ous ously est ist ists en"),
    (_SINGLE_L, "", "l", "- s ment ments"),
    ("defen offen licen preten", "ce", "se", "- s less d"),
    ("anal catal dial epil monol prol travel", "ogue", "og", "- s"),
    ("catal", "ogu", "og", "ed ing er"),
    ("skil wil", "ful", "lful", "- ly ness"),
    ("judg acknowledg abridg lodg", "ement", "ment", "- s al"),
    ("lik siz liv sal", "eable", "able", "-"),
    ("m sm", "ould", "old", "- s ed ing ings er ers ered ering y"),
    ("gr", "ey", "ay", "- s ed ing er est ish ness"),
    ("pl snowpl", "ough", "ow", "- s ed ing man men share shares"),
    ("s", "ceptic", "keptic", "- s al ally ism"),
    ("practi", "s", "c", "e es ed ing"),
    ("man outman", "oeuvr", "euver", "ed ing able ability"),
    ("man outman", "oeuvre", "euver", "- s"),
    ("an leuk septic tox isch", "aemi", "emi", "a c"),
    ("an", "aesthe", "esthe", "sia tic tics tist tists tize tized siologist siology"),
    ("h", "aemo", "emo", "globin philia philiac rrhage rrhages rrhaged rrhaging rrhoid rrhoids"),
    ("p orthop encyclop", "aedi", "edi", "a as c cs atric atrics atrician atricians"),
    ("gyn", "aecolog", "ecolog", "y ist ists ical"),
    ("arch pal", "aeo", "eo", "logy logist logists logical logically lithic ntologist"),
    ("f", "oet", "et", "us uses al id"),
    ("sul", "ph", "f", "ur uric urous ate ates ide ides"),
    ("foc", "uss", "us", "ed es ing"),
    ("program", "me", "", "- s"),
    ("g kilog millig", "ramme", "ram", "- s"),
    ("che payche", "que", "ck", "- s book books"),
    ("che", "quer", "cker", "s ed"),
    ("dra", "ught", "ft", "- s y sman smen"),
)  # fmt: skip

_WORDS = """aeon:eon aeons:eons aeroplane:airplane aeroplanes:airplanes aetiology:etiology
    ageing:aging aluminium:aluminum anaesthetise:anesthetize anaesthetised:anesthetized
    artefact:artifact artefacts:artifacts axe:ax baulk:balk baulked:balked behove:behoove
    biassed:biased caesarean:cesarean carburettor:carburetor chilli:chili chillies:chilies
    coeliac:celiac connexion:connection cosier:cozier cosily:cozily cosiness:coziness cosy:cozy
    councillor:councilor councillors:councilors cypher:cipher diarrhoea:diarrhea disc:disk
    discs:disks doughnut:donut doughnuts:donuts enquire:inquire enquired:inquired enquires:inquires
    enquiries:inquiries enquiring:inquiring enquiry:inquiry epaulette:epaulet faecal:fecal
    faeces:feces furore:furor gaol:jail gaoler:jailer gonorrhoea:gonorrhea
    haematologist:hematologist haematology:hematology haematoma:hematoma homoeopathy:homeopathy
    jewellery:jewelry kerb:curb kerbs:curbs kerbside:curbside liquorice:licorice mediaeval:medieval
    mollusc:mollusk molluscs:mollusks moult:molt moustache:mustache moustaches:mustaches
    oedema:edema oesophagus:esophagus oestrogen:estrogen omelette:omelet omelettes:omelets
    paedophile:pedophile paedophiles:pedophiles phoney:phony primaeval:primeval pyjama:pajama
    pyjamas:pajamas specialities:specialties speciality:specialty storey:story storeys:stories
    syphon:siphon tranquilliser:tranquilizer tranquillisers:tranquilizers tranquillity:tranquility
    tyre:tire tyres:tires waggon:wagon waggons:wagons woollens:woolens woolly:wooly
    worshipped:worshiped worshipper:worshiper worshippers:worshipers worshipping:worshiping
    yoghurt:yogurt yoghurts:yogurts"""


def american(word: str) -> str:
    """The American spelling of a lower-case word."""
    table = _table()
    if word.startswith(_PREFIXES):
        for prefix in _PREFIXES:
            if word.startswith(prefix) and (rest := table.get(word[len(prefix) :])):
                return prefix + rest
    return table.get(word, word)


@cache
def _table() -> dict[str, str]:
    table = dict(pair.split(":") for pair in _WORDS.split())
    for stems, british, american, endings in _FAMILIES:
        tails = [ending.strip("-") for ending in endings.split()]
        table |= {s + british + tail: s + american + tail for s in stems.split() for tail in tails}
    return table
