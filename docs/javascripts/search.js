// Material's search reads `-`, `+`, `:` and a few more as operators, so that `--changed` or a
// pasted line finds nothing. It has no setting for that, so we tidy each query on its way there.
(() => {
  const QUERY = 2; // The type of the message that the theme sends to its search worker.
  // What matters in `shop.py:3: never-read (possible): …` or `doubt (hook): …` is the name.
  const FINDING = /(?<=:\d+: )[a-z-]+(?=(?: \(possible\))?:)|(?<=doubt \()[a-z-]+(?=\):)/;
  const gist = (query) => query.match(FINDING)?.[0] ?? query;
  const send = Worker.prototype.postMessage;

  Worker.prototype.postMessage = function (message, ...rest) {
    if (message?.type === QUERY && typeof message.data === "string") {
      message = { ...message, data: gist(message.data).replace(/[-+:^~*\\<>]|# /g, " ") };
    } else if (message?.type === QUERY && typeof message.data?.input === "string") {
      // Zensical has no such operators, but looks for every word of a pasted line.
      message = { ...message, data: { ...message.data, input: gist(message.data.input) } };
    }
    send.call(this, message, ...rest);
  };
})();
