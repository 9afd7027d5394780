/** The words of which Helm, its Go libraries and helmfile build their errors. */
const WORDS = `
  a about above additional address after against alias all allow allowed already also an anchor and another any apiversion
  apiversions are arg args argument arguments array as assertion assign assignment at available bad base64 basic be because
  been before begin beginning between block bool boolean both build but by byte bytes call called calling can cannot
  capabilities cast character characters chart charts check cluster code collection colon column comma command comment
  compare comparison condition config configuration conflict constant constraint contain contains content context control
  convert converting could create current data debug decode decoding default defined definition delimiter depend
  dependencies dependency depth dereference detected did digit directive directory do document does dot download duplicate
  during each either element else empty enabled encoding end ended entry enum env environment environments eof equal err
  error errors escape evaluate evaluating exactly exceeded exec execute executing execution exist exists exit expand
  expected expression fail failed failure false fetch field file files find first flag float float64 flow following for
  format found from func function get given go got gotmpl greater group has have head helm helmfile helmfiles hexdecimal
  hook hooks if ignored illegal implemented in include incompatible indentation index indicator initialize input install
  installed instead int int64 integer interface internal into invalid is it item items iterate its json key keys kind
  kubernetes kubeversion label labels least leading length less lexing line list literal load loading local long look
  looking lookup main malformed manifest map mapping marshal match matches matching max maximum may meet memory merge
  message metadata method min minimum missing more most multiple must name named names namespace needs nested new next nil
  no node non none not null number numbers numeric object objects octet of on one only open operand operation or out
  output over panic parse parsing part path pattern permitted pipeline plain please pointer position post present print
  printf processing properties property provider quote quoted range read reading recognized recursion ref reference
  referenced reflect release releases render rendered renderer rendering repo repository required requiredenv requires
  resource resources run running runtime s scalar scanning schema secret secrets semantic semver sequence set should simple
  simplehead slice space specifications specified start state status stream string stringtemplate struct such supported
  syntax t tab tag template templates text than that the this to token too top tpl trailing true type types unable unclosed
  undefined unexpected unicode uninitialized unknown unmarshal unmarshaling unrecognized unsupported unterminated upgrade
  uri url use used using utf valid validate validating validation vals value values var variable version violates want was
  were when where which while whitespace with within without wrong yaml yml zero releaseutil don accumulate accumulating accumulation add added already apply
  builtin credentials decrypt defines deps doesn download downloaded evalsymlink forbidden id kustomization kustomize lstat missing
  patch patches registered refused remove replace security selector stderr target transformer tried unauthorized unique
`;

const wording = new Set(WORDS.trim().split(/\s+/));

/** Short numbers count too: they are lines, columns and statuses. */
export const isWording = (word: string): boolean => wording.has(word.toLowerCase()) || /^\d{1,3}$/.test(word);
