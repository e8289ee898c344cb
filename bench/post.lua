-- For wrk. Arguments: the file with the body, a bearer token, and a name for this run.
function init(arguments)
  wrk.method = "POST"
  wrk.body = io.open(arguments[1]):read("*a")
  wrk.headers["Content-Type"] = "application/json"
  wrk.headers["Authorization"] = "Bearer " .. arguments[2]
  local number, fixed = 0, wrk.format()
  local varies = wrk.body:find("UNIQUE")
  request = function()
    number = number + 1
    return varies and wrk.format(nil, nil, nil, (wrk.body:gsub("UNIQUE", arguments[3] .. number))) or fixed
  end
end

function request() end -- wrk calls it for every request only if it exists at the start.

function done(summary)
  local errors = summary.errors
  print(string.format("rate %f errors %d", summary.requests / summary.duration * 1e6,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
