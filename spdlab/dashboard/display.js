// Mounts player.js as a Streamlit component. display.py appends this file to that one.
export default function ({ data, parentElement, setTriggerValue }) {
  window.plotlyLoaded ??= new Promise((onload) => {
    const script = document.createElement("script");
    document.head.append(Object.assign(script, { src: data.plotlyUrl, onload }));
  });
  if (!data.scene) {
    // The first plot compiles much of Plotly, so draw one off screen while the model trains.
    const warmUp = () => Plotly.newPlot(document.createElement("div"), [{ y: [0], name: "" }]);
    window.plotlyWarmed ??= window.plotlyLoaded.then(warmUp).then((div) => Plotly.purge(div));
    return;
  }
  window.plotlyLoaded.then(() => {
    const root = (parentElement.root ??= parentElement.appendChild(document.createElement("div")));
    const isSynced = (state) => Object.keys(state).every((k) => `${data.state[k]}` == state[k]);
    root.onCommit = (state) => {
      root.pending = isSynced(state) ? null : state;
      setTriggerValue("state", state);
    };
    if (root.scene !== data.scene) {
      root.player?.destroy();
      root.player = createSpdlabPlayer(root, JSON.parse(data.scene), (s) => root.onCommit(s));
      Object.assign(root, { scene: data.scene, pending: null });
    }
    // The response to an earlier commit must not overwrite a later one that is still pending.
    if (root.pending && isSynced(root.pending)) root.pending = null;
    if (!root.pending) root.player.setState(data.state);
  });
}
