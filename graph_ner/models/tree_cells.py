"""Tree-LSTM, Tree-GRU and sided cells. In the equations, x is a part of the node's projected input,
and k runs over its senders: the children in the upward pass, the parent in the downward pass."""

from torch import Tensor

from graph_ner.models.cells import Cell, States
from graph_ner.models.products import Linear


class TreeLstmCell(Cell):
    """The child-sum Tree-LSTM (Tai et al. 2015), with a forget gate for each edge:

    f_k     = sigmoid(x_f + h_k U_f)
    i, o, u = sigmoid, sigmoid and tanh of (x + (Σ h_k) U)
    c       = i * u + Σ f_k * c_k
    h       = o * tanh(c)
    """

    states = 2
    gates = 4

    def __init__(self, *, hidden: int) -> None:
        super().__init__(hidden=hidden)
        self.forget = Linear(hidden, hidden, bias=False)
        self.recurrent = Linear(hidden, 3 * hidden, bias=False)

    def message(self, sender: States, receiver_input: Tensor, side: Tensor) -> States:
        state, memory = sender
        forget = (receiver_input[:, : self.hidden] + self.forget(state)).sigmoid()
        return state, forget * memory

    def update(self, node_input: Tensor, received: States) -> States:
        states, memories = received
        gates = node_input[:, self.hidden :] + self.recurrent(states)
        input_gate, output_gate, candidate = gates.chunk(3, dim=1)
        memory = input_gate.sigmoid() * candidate.tanh() + memories
        return output_gate.sigmoid() * memory.tanh(), memory


class TreeGruCell(Cell):
    """The child-sum Tree-GRU (Zhou et al. 2016), with a reset gate for each edge:

    r_k = sigmoid(x_r + h_k U_r)
    z   = sigmoid(x_z + (Σ h_k) U_z)
    h   = z * Σ h_k + (1 - z) * tanh(x_u + (Σ r_k * h_k) U_u)
    """

    gates = 3

    def __init__(self, *, hidden: int) -> None:
        super().__init__(hidden=hidden)
        self.reset = Linear(hidden, hidden, bias=False)
        self.keep = Linear(hidden, hidden, bias=False)
        self.candidate = Linear(hidden, hidden, bias=False)

    def message(self, sender: States, receiver_input: Tensor, side: Tensor) -> States:
        (state,) = sender
        reset = (receiver_input[:, : self.hidden] + self.reset(state)).sigmoid()
        return state, reset * state

    def update(self, node_input: Tensor, received: States) -> States:
        states, reset_states = received
        _, keep_input, candidate_input = node_input.chunk(3, dim=1)
        keep = (keep_input + self.keep(states)).sigmoid()
        candidate = (candidate_input + self.candidate(reset_states)).tanh()
        return (candidate + keep * (states - candidate),)


class SidedCell(Cell):
    """The paper's cell with a matrix for each side, as in Socher et al. (2011):

    h = ReLU(x + (Σ_left h_k) W_left + (Σ_right h_k) W_right)

    An edge is a left one if its child is a first child.
    """

    def __init__(self, *, hidden: int) -> None:
        super().__init__(hidden=hidden)
        self.left = Linear(hidden, hidden, bias=False)
        self.right = Linear(hidden, hidden, bias=False)

    def message(self, sender: States, receiver_input: Tensor, side: Tensor) -> States:
        (state,) = sender
        right_state = state * side[:, None]
        return state - right_state, right_state

    def update(self, node_input: Tensor, received: States) -> States:
        left, right = received
        return ((node_input + self.left(left) + self.right(right)).relu(),)
