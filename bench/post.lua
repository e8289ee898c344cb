-- For wrk. Arguments: the file with the body, a bearer token, and a name for this run.
function init(arguments)
  wrk.method = "POST"
  wrk.body = io.open(arguments[1]):read("*a")
  wrk.headers["Content-Type"] = "application/json"
  wrk.headers["Authorization"] = "Bearer " .. arguments[2]
  local number, fixed = 0, wrk.format()
  -- This shares the cores with what it measures, so it makes the rest of the request only once.
  local name = arguments[3] .. "%08d"
  local first = wrk.format(nil, nil, nil, (wrk.body:gsub("UNIQUE", name:format(0))))
  local head, tail = first:match("^(.*)" .. name:format(0) .. "(.*)$")
  request = function()
    number = number + 1
    return head and head .. name:format(number) .. tail or fixed
  end
end

function request() end -- wrk calls it for every request only if it exists at the start.

function done(summary)
  local errors = summary.errors
  print(string.format("rate %f errors %d", summary.requests / summary.duration * 1e6,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
