// Where the graph's boxes, edges and labels go.

const BOX = {width: 208, height: 84};
/** A graph that runs downwards on a wide screen has room for longer names. */
const WIDE_BOX = {...BOX, width: 400};
export const LABEL = {width: 76, height: 46};
/** A graph that would have to shrink more than this to fit runs downwards instead. */
const FITTING_SCALE = 0.8;

/** @type {{signature: string, layout: Layout} | undefined} */
let known;

/** @param {Operator} op @param {number} input */
export const edgeName = (op, input) => `${input} ${op.name}`;

/** @param {Operator[]} operators @param {"LR" | "TB"} direction @returns {Layout} */
function inLayers(operators, direction, box = BOX) {
  const library = globalThis.dagre;
  if (!library) return inOneColumn(operators);
  const graph = new library.graphlib.Graph({multigraph: true});
  graph.setGraph({rankdir: direction, nodesep: 20, edgesep: 12, ranksep: 28, marginx: 2, marginy: 2});
  // By number, since the library keeps its nodes in plain objects, where some names have a meaning.
  const numbers = new Map(operators.map(({name}, number) => [name, String(number)]));
  for (const number of numbers.values()) graph.setNode(number, {...box});
  /** @type {Layout["edges"]} */
  const edges = new Map();
  for (const op of operators) {
    op.inputs.forEach(({from}, input) => {
      // The library fills in its place.
      const edge = {...LABEL, labelpos: "c", x: 0, y: 0, points: []};
      graph.setEdge(numbers.get(from), numbers.get(op.name), edge, String(input));
      edges.set(edgeName(op, input), edge);
    });
  }
  library.layout(graph);
  const {width, height} = graph.graph();
  const nodes = new Map([...numbers].map(([name, number]) => [name, graph.node(number)]));
  return {width, height, box, edges, nodes};
}

/** @param {Operator[]} operators @returns {Layout} */
function inOneColumn(operators) {
  const step = BOX.height + 12;
  const nodes = new Map(operators.map(({name}, row) => [name, {x: BOX.width / 2 + 2, y: step * (row + 0.5)}]));
  return {width: BOX.width + 4, height: step * operators.length, box: BOX, nodes, edges: new Map()};
}

/**
 * Gives the centres. It changes only with the job's shape or the `room`, so nothing moves between polls.
 * @param {Operator[]} operators @param {number} room
 */
export function layOut(operators, room) {
  const signature = JSON.stringify([room, operators.map(({name, inputs}) => [name, inputs])]);
  if (known?.signature !== signature) {
    const choices = [inLayers(operators, "LR"), inLayers(operators, "TB", WIDE_BOX)];
    const fitting = choices.find(({width}) => width * FITTING_SCALE <= room && room > WIDE_BOX.width);
    known = {signature, layout: fitting ?? inLayers(operators, "TB")};
  }
  return known.layout;
}
